//! Finding the spacing of a dimension, from the user or from its index.

use super::labels::{Label, tolerance};
use super::model::{Dataset, Dimension};
use super::planning::Planning;
use super::reconcile::Outcome;
use super::spacing::Spacing;
use super::variable::{Fate, Variable};
use crate::error::{Result, ensure, fault};
use crate::text::{quote, some_of};

impl Dimension {
    /// Where its first index lies, and how far it is to the next, if that is known.
    pub(crate) fn grid(&self) -> Option<(f64, Spacing)> {
        let Some(given) = &self.spacing else { return self.measured.clone() };
        // The source's places are stretched as its step is.
        let origin = self.source_grid.as_ref().map_or(0.0, |it| it.0 * given.step / it.1.step);
        self.moved((origin, given.clone()))
    }

    /// A grid of the source's indices, for those that it has now.
    fn moved(&self, (origin, spacing): (f64, Spacing)) -> Option<(f64, Spacing)> {
        let (map, step) = (self.map?, spacing.step);
        Some((origin + step * map.origin, Spacing { step: step * map.step, ..spacing }))
    }

    /// The reverse of [`moved`](Self::moved).
    fn unmoved(&self, (origin, spacing): (f64, Spacing)) -> Option<(f64, Spacing)> {
        let map = self.map?;
        let step = spacing.step / map.step;
        Some((origin - step * map.origin, Spacing { step, ..spacing }))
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
            dimension.spacing =
                Some(Spacing { step: step / dimension.given_step, ..spacing.clone() });
        }
        Ok(())
    }

    /// Has a spacing be of the indices as they are now, which for lazy arrays are the source's.
    pub(crate) fn take_as_given(&mut self) {
        self.dimensions
            .iter_mut()
            .for_each(|it| it.given_step = it.map.map_or(1.0, |map| map.step));
    }

    /// Notes the grid of each index that has one, since a step may leave too few values to tell by.
    pub(crate) fn measure_source(&mut self, planning: &mut Planning<'_, '_>) -> Result<()> {
        for number in 0..self.variables.len() {
            let index = &self.variables[number];
            if self.is_index(index)
                && index.fate != Fate::Dropped
                && index.scalar().is_some()
                && self.shape_of(index)[0] > 1
            {
                // A lazy array comes with its own steps taken already.
                let dimension = &mut self.dimensions[index.dimensions[0]];
                dimension.source_grid = index.grid(planning)?.and_then(|it| dimension.unmoved(it));
            }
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
        let dimension = &mut self.dimensions[index.dimensions[0]];
        let known = dimension.source_grid.clone().filter(|_| !index.is_scaled);
        dimension.measured = known.and_then(|it| dimension.moved(it));
        if dimension.grid().is_none() {
            dimension.measured = Some(index.grid(planning)?.ok_or_else(|| {
                let (rule, name) =
                    ("has only even steps of a length or a time", quote(&index.name));
                index.advise_dropping(fault!(
                    Format,
                    "{format} {rule}, and the coordinate {name} has other values"
                ))
            })?);
        }
        Ok(())
    }
}

impl Variable {
    /// The first value of this index and its step, if those give all its values.
    fn grid(&self, planning: &mut Planning<'_, '_>) -> Result<Option<(f64, Spacing)>> {
        let labels = self.labels(planning)?;
        let [first, last] = [labels.first(), labels.last()].map(|it| it.map_or(0.0, Label::real));
        let step = if labels.len() > 1 { (last - first) / (labels.len() - 1) as f64 } else { 1.0 };
        let slack = self.scalar().map_or(0.0, |it| tolerance(it, &labels));
        let is_even =
            |(nth, it): (usize, &Label)| (it.real() - first - step * nth as f64).abs() <= slack;
        let is_grid = step != 0.0 && !self.holds_dates() && labels.iter().enumerate().all(is_even);
        // A division leaves noise in the last digits.
        let step = format!("{step:.13e}").parse().unwrap_or(step);
        Ok(is_grid.then(|| (first, Spacing::new(step, self.meaning.units.as_deref()))))
    }
}

/// Refuses parts of an image that would not lie on the first one's grid once they are joined. One that
/// starts where the first does has no position of its own, and just follows.
pub(super) fn check_grids(indexes: &[Variable]) -> Outcome {
    let Some((origin, step)) = indexes[0].meaning.grid else { return Ok(()) };
    let mut count = 0;
    for (nth, index) in indexes.iter().enumerate() {
        let is_near = |one: f64, other: f64| (one - other).abs() <= 1e-6 * step.abs();
        let (start, own) = index.meaning.grid.unwrap_or((origin, step));
        if !is_near(own, step)
            || !is_near(start, origin) && !is_near(start, origin + step * count as f64)
        {
            let error = fault!(Format, "its places do not go on from those of the input before it");
            return Err((nth, index.advise_dropping(error)));
        }
        count += index.task().map_err(|it| (nth, it))?.shape()[0];
    }
    Ok(())
}
