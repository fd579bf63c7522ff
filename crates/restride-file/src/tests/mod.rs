//! Some tests need the internal options: budgets of a few kilobytes, and a report at every write.

mod arguments;
mod budget;
mod chains;
mod changes;
mod containers;
mod executor;
mod faults;
mod lazy;
mod meaning;
mod names;
mod nifti;
mod npy;
mod plans;
mod show;
mod unmoved;
mod zarr;
mod zarr_files;
mod zarr_storage;

use std::path::Path;
use std::time::Duration;

use crate::plan::Rates;
use crate::{Conversion, Error, ErrorKind, Result};

fn with_tiny_budget(conversion: Conversion, bytes: u64) -> Conversion {
    let mut conversion = conversion.memory(bytes);
    let tuning = &mut conversion.settings.tuning;
    (tuning.min_memory, tuning.report_interval) = (1, Duration::ZERO);
    // Costs shrink with the budget, and threads and codecs take nothing from it.
    tuning.rates = Rates {
        transfer_cost: 64,
        block_cost: 256,
        max_gap: 16,
        thread_bytes: 0,
        allowance: usize::MAX,
    };
    conversion
}

/// A folder in memory where there is one. Syncing to a disk is slow.
fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// How many random cases to run. Wine takes fewer than the `usual`, and a hunt for faults more.
fn case_count(usual: u32) -> u32 {
    std::env::var("PROPTEST_CASES").map_or(usual, |count| count.parse().unwrap())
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

#[track_caller]
fn assert_says(error: Error, kind: ErrorKind, words: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.message().contains(word)), "{error}");
}

/// The items of a source in C order, as a conversion to raw data gives them.
fn items_of(source: &Path, adjust: impl FnOnce(Conversion) -> Conversion) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let target = folder.path().join("items.raw");
    adjust(Conversion::new(source, &target)).run().map(|_| std::fs::read(target).unwrap())
}

fn items_in(file: &[u8], adjust: impl FnOnce(Conversion) -> Conversion) -> Result<Vec<u8>> {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, file).unwrap();
    items_of(source.path(), adjust)
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(bytes, flate2::Compression::fast());
    std::io::copy(&mut encoder, &mut packed).unwrap();
    packed
}
