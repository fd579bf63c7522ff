//! Any bytes as a classic netCDF file, of which only the fourth chooses the variant.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride_fuzz::source::{check, check_whole, scratch};

fuzz_target!(|bytes: &[u8]| {
    let folder = scratch();
    let source = folder.path().join("source");
    std::fs::write(&source, [b"CDF", bytes.get(3..).unwrap_or_default()].concat()).unwrap();
    check(&source, folder.path(), "zarr");
    check_whole(&source, folder.path());
});
