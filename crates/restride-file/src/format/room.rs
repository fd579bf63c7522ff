//! What a reader may hold of a file before its conversion is planned.

use std::fmt::Display;

use super::listing::{Listing, Wanted};
use crate::budget::Budget;
use crate::error::{Result, ensure, fault};
use crate::hint::Setting;

/// The limit on one piece of metadata, such as all the attributes of an array.
const MAX_METADATA_BYTES: usize = 64 << 20;
/// A piece of this size is held beside the budget.
const FREE_BYTES: usize = 1 << 20;
/// The budget holds a larger piece this many times, as it is parsed and passed on.
const COPIES: u64 = 8;
/// Attributes are held as JSON, in which numbers are longer, for the source and for the target.
const ATTRIBUTE_COPIES: usize = 5;

/// The memory budget.
#[derive(Clone, Copy)]
pub(super) struct Room(pub(super) u64);

/// What pays for the contents of a file, if anything does.
#[derive(Clone, Copy)]
pub(super) struct Payer<'a> {
    pub(super) budget: Option<&'a Budget>,
    pub(super) wanted: Wanted<'a>,
}

impl Payer<'_> {
    /// Pays for a part of the reader's own list of contents, as that grows.
    pub(super) fn pay_for_list(self, held_bytes: usize) -> Result<()> {
        self.pay(Listing { held_bytes, arrays: 0 })
    }

    /// Pays for what a conversion makes of the arrays, and of attributes that take so many bytes
    /// in the file. It is done at once, so that a refusal names a budget that would do.
    pub(super) fn pay_for_arrays(self, arrays: usize, attribute_bytes: usize) -> Result<()> {
        let copies = if matches!(self.wanted, Wanted::All) { ATTRIBUTE_COPIES } else { 0 };
        self.pay(Listing { held_bytes: attribute_bytes.saturating_mul(copies), arrays })
    }

    fn pay(self, listing: Listing) -> Result<()> {
        self.budget.map_or(Ok(()), |budget| listing.pay(budget, self.wanted))
    }
}

impl Room {
    pub(super) fn check(self, bytes: u64, what: impl Display) -> Result<()> {
        let Self(memory) = self;
        if bytes <= memory {
            return Ok(());
        }
        let error = fault!(Limit, "a budget of {memory} bytes is too small for {what}");
        Err(error.hint_with(
            Setting::Memory,
            format_args!("{}M", bytes.div_ceil(1 << 20)),
            "would do",
        ))
    }

    pub(super) fn check_metadata(self, bytes: usize, what: impl Display) -> Result<()> {
        const MAX: usize = MAX_METADATA_BYTES;
        ensure!(bytes <= MAX, Limit, "{what} would take more than the limit of {MAX} bytes");
        match self.check(bytes as u64 * COPIES, &what) {
            // It may still be growing, so only a budget for the largest is sure to do.
            Err(_) if bytes > FREE_BYTES => self.check(MAX as u64 * COPIES, what),
            _ => Ok(()),
        }
    }
}
