//! Any bytes as an HDF5 or netCDF-4 file. A build for fuzzing ignores the checksums of its metadata.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride_fuzz::source::{check, check_whole, scratch};

fuzz_target!(|bytes: &[u8]| {
    let folder = scratch();
    let source = folder.path().join("source");
    std::fs::write(&source, bytes).unwrap();
    check(&source, folder.path(), "npz");
    check_whole(&source, folder.path());
});
