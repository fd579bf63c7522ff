//! Text that is stored letter by letter, as netCDF 3 must. A reader takes the last axis of such an
//! array for the length of its strings, so steps and joins see strings too.

use std::collections::HashMap;

use super::model::Dataset;
use super::planning::Planning;
use super::variable::{Fate, Variable};
use crate::error::Result;
use crate::item_type::Scalar;

/// The share of the budget above which an array of letters is taken for bytes like any others.
const SHARE: usize = 16;

impl Dataset {
    /// Makes strings of the letters. `but` is an array that is taken out by itself.
    pub(crate) fn join_letters(
        &mut self,
        but: Option<usize>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let has_letters =
            |it: &Variable| it.scalar().is_some_and(|it| (it.kind, it.size) == ('S', 1));
        // This is xarray's rule: nothing else has that dimension, and nothing labels it.
        let mut is_length = Vec::from_iter(self.dimensions.iter().map(|it| it.name.is_some()));
        for variable in &self.variables {
            let last = variable.dimensions.len().saturating_sub(1);
            for (axis, &dimension) in variable.dimensions.iter().enumerate() {
                is_length[dimension] &=
                    axis == last && has_letters(variable) && !self.is_index(variable);
            }
        }
        for number in (0..self.variables.len()).filter(|&it| Some(it) != but) {
            let (shape, variable) =
                (self.shape_of(&self.variables[number]), &mut self.variables[number]);
            let is_text = variable.dimensions.last().is_some_and(|&it| is_length[it]);
            let (Some(letter), Some((&size @ 1.., shape)), true) =
                (variable.scalar(), shape.split_last(), is_text && variable.fate != Fate::Dropped)
            else {
                continue;
            };
            if shape.iter().fold(size, |all, &it| all.saturating_mul(it))
                > planning.limits.memory / SHARE
            {
                continue;
            }
            let original = variable.clone();
            let items = variable.task()?.clone().gather(true, &mut planning.reading())?;
            variable.hold(Scalar { size, ..letter }.into(), shape, items, planning)?;
            variable.dimensions.pop();
            (variable.notes.fill, variable.notes.missing) = (None, None);
            (variable.is_changed, variable.in_letters) = (false, Some(original.into()));
            let is_index = self.is_index(&self.variables[number]);
            self.variables[number].is_coordinate |= is_index;
        }
        Ok(())
    }

    /// Gives each string its letters back.
    pub(crate) fn split_letters(&mut self, planning: &mut Planning<'_, '_>) -> Result<()> {
        let mut longer = HashMap::new();
        for number in 0..self.variables.len() {
            let Some(original) = self.variables[number].in_letters.take() else { continue };
            let (Some(&own), Some(letter), Some(string)) =
                (original.dimensions.last(), original.scalar(), self.variables[number].scalar())
            else {
                continue;
            };
            let length = match self.dimensions[own].size == string.size {
                true => own,
                false => *longer.entry(string.size).or_insert_with(|| {
                    let new = self.add_dimension(string.size);
                    self.dimensions[new].name = Some(format!("string{}", string.size));
                    new
                }),
            };
            self.variables[number].dimensions.push(length);
            let (shape, variable) =
                (self.shape_of(&self.variables[number]), &mut self.variables[number]);
            (variable.notes.fill, variable.notes.missing) =
                (original.notes.fill, original.notes.missing);
            if variable.is_changed && variable.fate == Fate::Written {
                let items = variable.task()?.clone().gather(true, &mut planning.reading())?;
                variable.hold(letter.into(), &shape, items, planning)?;
            } else {
                variable.task = original.task;
            }
        }
        Ok(())
    }
}
