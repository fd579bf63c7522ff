//! Some tests need the internal options: budgets of a few kilobytes, and a report at every write.

mod arguments;
mod chains;
mod faults;
mod npy;
mod plans;
mod show;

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

/// A `.npy` file whose data follows `header` at once, with no padding.
fn npy_file(major_version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let length = (header.len() as u32 + 1).to_le_bytes();
    let length = &length[..if major_version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[major_version, 0][..], length, header.as_bytes(), b"\n", data].concat()
}

fn dictionary(descr: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}")
}
