//! How much a file says about its arrays, measured before any of that is held in memory.

use crate::budget::{ARRAY_BYTES, Budget, NAME_BYTES};
use crate::error::{Result, ensure};

/// Which arrays of a file of several will be converted.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    /// That of this name, or else the only one.
    One(Option<&'a str>),
    All,
}

/// Refuses a file that lists more arrays and groups than any real one.
pub(super) fn check_count(count: usize) -> Result<()> {
    const MAX: usize = 200_000;
    ensure!(count <= MAX, Limit, "there are more arrays than the limit of {MAX}");
    Ok(())
}

#[derive(Default)]
pub(super) struct Listing {
    /// What its text takes, in all the copies that a conversion holds at once.
    pub(super) held_bytes: usize,
    pub(super) arrays: usize,
}

impl Listing {
    pub(super) fn pay(&self, budget: &Budget, wanted: Wanted<'_>) -> Result<()> {
        let each = NAME_BYTES + if matches!(wanted, Wanted::All) { ARRAY_BYTES } else { 0 };
        budget
            .spend(self.held_bytes.saturating_add(self.arrays.saturating_mul(each)), "its metadata")
    }
}
