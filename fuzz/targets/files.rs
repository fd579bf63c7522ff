//! Any bytes as a file: a zip archive, safetensors, NIfTI, or any of them gzipped.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride_fuzz::source::{check, scratch};

/// Input that starts with a brace is the header of safetensors up to its first zero, and gets the
/// length before it. Otherwise nearly every change to it would only break that length.
fn file_of(bytes: &[u8]) -> Vec<u8> {
    match bytes.iter().position(|&byte| byte == 0).filter(|_| bytes.starts_with(b"{")) {
        Some(end) => [&(end as u64).to_le_bytes(), &bytes[..end], &bytes[end + 1..]].concat(),
        None => bytes.to_vec(),
    }
}

fuzz_target!(|bytes: &[u8]| {
    let folder = scratch();
    let source = folder.path().join("source");
    std::fs::write(&source, file_of(bytes)).unwrap();
    check(&source, folder.path(), "npz");
});
