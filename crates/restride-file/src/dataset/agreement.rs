//! Whether strands that were changed one at a time still hold the same places along a dimension.

use super::labels::Label;
use super::model::Dimension;
use super::planning::Planning;
use super::strand::Strand;
use super::variable::Variable;
use crate::error::{Result, ensure};
use crate::text::quote;

/// The dimension of this number in a strand.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a>(pub(super) &'a Strand, pub(super) usize);

impl<'a> Claim<'a> {
    fn dimension(self) -> &'a Dimension {
        &self.0.dataset.dimensions[self.1]
    }

    /// One that was scaled no longer tells which places it stands for.
    fn index(self) -> Option<&'a Variable> {
        let all =
            self.0.dataset.indexes(self.1).into_iter().map(|it| &self.0.dataset.variables[it]);
        all.into_iter().find(|it| it.task.is_ok() && !it.is_scaled)
    }

    /// Their coordinates decide, or else what was done to them. An array in memory that has no
    /// coordinate is taken at its word.
    fn agrees_with(self, other: Self, planning: &mut Planning<'_, '_>) -> Result<bool> {
        let (one, another) = (self.dimension(), other.dimension());
        let is_same = one.history.source.is_some() && one.history == another.history;
        if one.size != another.size || is_same {
            return Ok(one.size == another.size);
        }
        if let Some((index, its)) = self.index().zip(other.index()) {
            let (ours, theirs) = (index.labels(planning)?, its.labels(planning)?);
            let is_same = |(a, b): (&Label, &Label)| a.is_near(b, 0.0) || a.is_gap() && b.is_gap();
            let units = index.meaning.units.as_ref().zip(its.meaning.units.as_ref());
            return Ok(ours.iter().zip(&theirs).all(is_same) && units.is_none_or(|it| it.0 == it.1));
        }
        let [ours, theirs] = [one, another].map(|it| it.map.filter(|_| !it.history.has_join()));
        Ok(one.history.source.and(another.history.source).is_none()
            || one.history.is_like(&another.history)
            || ours.zip(theirs).is_some_and(|(a, b)| (a.origin, a.step) == (b.origin, b.step)))
    }
}

/// The few claims to one dimension that stand for all so far, each with its strand's number. One that
/// knows little agrees with too much, so the first of each kind is kept.
#[derive(Default)]
pub(super) struct Witnesses<'a>(Vec<(usize, Claim<'a>)>);

impl<'a> Witnesses<'a> {
    /// Takes a claim in, or else gives the number of a strand that it contradicts.
    pub(super) fn hear(
        &mut self,
        (number, claim): (usize, Claim<'a>),
        planning: &mut Planning<'_, '_>,
    ) -> Result<Option<usize>> {
        for &(theirs, witness) in &self.0 {
            if !claim.agrees_with(witness, planning)? {
                return Ok(Some(theirs));
            }
        }
        let kind = |it: Claim<'_>| (it.dimension().history.source.is_some(), it.index().is_some());
        if self.0.iter().all(|it| kind(it.1) != kind(claim)) {
            self.0.push((number, claim));
        }
        Ok(None)
    }

    pub(super) fn first(&self) -> Option<usize> {
        self.0.first().map(|it| it.0)
    }
}

impl Strand {
    /// Refuses a square matrix whose two axes no longer agree, if the target would say that they do.
    pub(crate) fn check_repeated_dimensions(&self, planning: &mut Planning<'_, '_>) -> Result<()> {
        let (all, names) = (&self.array().dimensions, self.dataset.names_of(self.array()));
        for (axis, name) in names.iter().enumerate() {
            let first = names[..axis].iter().position(|it| it == name);
            let Some((first, name)) = first.zip(*name) else { continue };
            ensure!(
                !planning.keeps_packing
                    || Claim(self, all[first]).agrees_with(Claim(self, all[axis]), planning)?,
                Format,
                "it has the dimension {} twice, but with other places along each: change both alike",
                quote(name)
            );
        }
        Ok(())
    }
}
