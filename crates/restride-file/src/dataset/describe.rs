//! What a variable's numbers mean, for people to read.

use restride::{IndexList, Operation};

use super::calendar::counts_time;
use super::labels::Label;
use super::model::Dataset;
use super::planning::Planning;
use super::select::Scale;
use super::variable::Variable;
use crate::description::Annotation;

impl Dataset {
    /// The names of a variable's dimensions, and what its numbers stand for.
    pub(crate) fn annotation(&self, variable: &Variable) -> Annotation {
        let (meaning, names) = (&variable.meaning, self.final_names(variable, false));
        let is_nat = |it: &Label| {
            *it == Label::Integer(i64::MIN.into())
                && meaning.units.as_deref().is_some_and(counts_time)
        };
        let marker = |item: &Vec<u8>| {
            Label::of_item(item, variable.scalar()?).filter(|it| !it.is_gap() && !is_nat(it))
        };
        Annotation {
            dims: if names.iter().any(Option::is_some) { names } else { Vec::new() },
            packing: meaning.packing.map(|it| [it.scale, it.offset].map(f64::to_bits)),
            markers: meaning.markers.iter().filter_map(marker).map(|it| it.to_string()).collect(),
            units: meaning.units.clone(),
            ..Annotation::default()
        }
    }
}

impl Variable {
    /// The first and the last value of a coordinate that is a list, or one value.
    pub(crate) fn ends(&self, planning: &mut Planning<'_, '_>) -> Option<[String; 2]> {
        let mut ends = (self.is_coordinate && self.dimensions.len() <= 1).then(|| self.clone())?;
        ends.rearrange(Operation::Take { indices: IndexList::from(vec![0, -1]), axis: None })
            .ok()?;
        // Dates of a calendar that we do not know are shown as their numbers.
        Scale::new(self, ends.labels(planning).ok()?, self.epoch().ok().flatten()).ends()
    }
}
