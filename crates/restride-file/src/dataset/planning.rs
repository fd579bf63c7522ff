//! What a dataset may know and use while its steps are planned.

use std::path::Path;

use crate::budget::Budget;
use crate::error::Result;
use crate::plan::Limits;
use crate::progress::Watch;
use crate::task::Reading;

pub(crate) struct Planning<'a, 'hook> {
    pub(crate) limits: Limits,
    pub(crate) budget: &'a Budget,
    pub(crate) temp_dir: &'a Path,
    pub(crate) watch: &'a mut Watch<'hook>,
    /// Whether the target can say what its numbers mean.
    pub(crate) keeps_attributes: bool,
    /// Whether it can at least say how they are packed.
    pub(crate) keeps_packing: bool,
    /// Whether the target takes a source's place, so that a lost value is lost for good.
    pub(crate) replaces_source: bool,
    pub(crate) is_unscaled: bool,
    /// Whether a caller has made the checks already. The dataset may then be a part of the caller's.
    pub(crate) is_worker: bool,
}

impl<'hook> Planning<'_, 'hook> {
    pub(crate) fn reading(&mut self) -> Reading<'_, 'hook> {
        let limits = Limits {
            memory: self.budget.left(),
            set_aside: self.budget.set_aside(),
            ..self.limits
        };
        Reading { limits, temp_dir: self.temp_dir, watch: self.watch }
    }

    /// Refuses to look at more labels at once than the budget holds.
    pub(super) fn check_labels(&self, count: usize, item_size: usize) -> Result<()> {
        // Each is read, decoded, and perhaps sorted or written anew.
        self.budget
            .clone()
            .spend(count.saturating_mul(96 + 4 * item_size), "its values, which must be in memory,")
    }

    /// Pays for bytes that stay in memory until the end.
    pub(super) fn pay_for_labels(&self, bytes: usize) -> Result<()> {
        self.budget.spend(bytes, "the coordinates")
    }
}
