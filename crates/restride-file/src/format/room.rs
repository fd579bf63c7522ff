//! What a reader may hold of a file before its conversion is planned.

use std::fmt::Display;

use crate::error::{Result, ensure, fault};
use crate::hint::Setting;

/// The limit on one piece of metadata, such as all the attributes of an array.
const MAX_METADATA_BYTES: usize = 64 << 20;
/// A piece of this size is held beside the budget.
const FREE_BYTES: usize = 1 << 20;
/// The budget holds a larger piece this many times, as it is parsed and passed on.
const COPIES: u64 = 8;

/// The memory budget.
#[derive(Clone, Copy)]
pub(super) struct Room(pub(super) u64);

/// Pays from the budget for so many more names of arrays, and so many bytes of text.
pub(super) type Pay<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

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
