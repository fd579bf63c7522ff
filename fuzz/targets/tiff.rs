//! Any bytes as a TIFF file, of which the first four only choose the byte order and the variant.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride_fuzz::source::{check, check_whole, scratch};

fuzz_target!(|bytes: &[u8]| {
    let header = match bytes {
        [b'M', _, _, b'+', ..] => b"MM\0+",
        [b'M', ..] => b"MM\0*",
        [_, _, b'+', ..] => b"II+\0",
        _ => b"II*\0",
    };
    let folder = scratch();
    let source = folder.path().join("source");
    std::fs::write(&source, [header, bytes.get(4..).unwrap_or_default()].concat()).unwrap();
    check(&source, folder.path(), "npz");
    check_whole(&source, folder.path());
});
