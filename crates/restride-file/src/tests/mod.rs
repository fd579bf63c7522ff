//! Tests that need the internal options: budgets of a few kilobytes, and a report at every write.

mod chains;
mod faults;
mod plans;

use std::path::Path;
use std::time::Duration;

use crate::Conversion;

fn with_tiny_budget(conversion: Conversion, bytes: u64) -> Conversion {
    let mut conversion = conversion.memory(bytes);
    conversion.tuning.min_memory = 1;
    conversion.tuning.report_interval = Duration::ZERO;
    conversion
}

/// Bytes with no period that a misplaced item could hide in.
fn noise(length: usize) -> Vec<u8> {
    let mix = |at: u64| (at + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..length as u64).map(|at| (mix(mix(at) >> 29) >> 56) as u8).collect()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
