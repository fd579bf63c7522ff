//! Finding the spacing of a dimension, from the user or from its index.

use super::labels::{Label, tolerance};
use super::model::{Dataset, Dimension};
use super::planning::Planning;
use super::spacing::Spacing;
use crate::error::{Result, ensure, fault};
use crate::text::{quote, some_of};

impl Dimension {
    /// Where its first index lies, and how far it is to the next, if that is known.
    pub(crate) fn grid(&self) -> Option<(f64, Spacing)> {
        let given = self.spacing.clone().zip(self.map);
        let given = given
            .map(|(it, map)| (it.step * map.origin, Spacing { step: it.step * map.step, ..it }));
        given.or_else(|| self.measured.clone())
    }
}

impl Dataset {
    /// Says how far apart the source's indices lie along each dimension of this name.
    pub(crate) fn set_spacing(&mut self, name: &str, spacing: &Spacing) -> Result<()> {
        let step = spacing.step;
        ensure!(step.is_finite() && step > 0.0, Argument, "spacing: a step is above 0, not {step}");
        let mut names = Vec::from_iter(self.dimensions.iter().filter_map(|it| it.name.clone()));
        names.sort();
        names.dedup();
        let known = if names.is_empty() {
            "the axes have no names".to_owned()
        } else {
            format!("there are {}", some_of(&names))
        };
        ensure!(
            names.iter().any(|it| it == name),
            Format,
            "spacing: there is no dimension {}: {known}",
            quote(name)
        );
        for dimension in self.dimensions.iter_mut().filter(|it| it.name.as_deref() == Some(name)) {
            ensure!(
                dimension.map.is_some(),
                Format,
                "spacing: the indices of {} no longer lie evenly",
                quote(name)
            );
            dimension.spacing = Some(spacing.clone());
        }
        Ok(())
    }

    /// Has the dimension of this index take over its values, for a `format` that has only even steps.
    pub(crate) fn measure(
        &mut self,
        number: usize,
        format: &str,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let index = &self.variables[number];
        if self.dimensions[index.dimensions[0]].spacing.is_some() {
            return Ok(());
        }
        let labels = index.labels(planning)?;
        let (first, last) =
            (labels.first().map_or(0.0, Label::real), labels.last().map_or(0.0, Label::real));
        let step = if labels.len() > 1 { (last - first) / (labels.len() - 1) as f64 } else { 1.0 };
        let slack = index.scalar().map_or(0.0, |it| tolerance(it, &labels));
        let is_even =
            |(nth, it): (usize, &Label)| (it.real() - first - step * nth as f64).abs() <= slack;
        if step == 0.0 || index.holds_dates() || !labels.iter().enumerate().all(is_even) {
            let name = quote(&index.name);
            let cause = format!(
                "{format} has only even steps of a length or a time, and the coordinate {name} has other values"
            );
            return Err(index.advise_dropping(fault!(Format, "{cause}")));
        }
        // A division leaves noise in the last digits.
        let step = format!("{step:.13e}").parse().unwrap_or(step);
        self.dimensions[index.dimensions[0]].measured =
            Some((first, Spacing::new(step, index.meaning.units.as_deref())));
        Ok(())
    }
}
