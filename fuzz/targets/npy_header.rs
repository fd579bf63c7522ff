//! Any bytes as a `.npy` file. One that can be read must come through a conversion unchanged.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride_file::{Conversion, Inspection};
// Without libFuzzer, `main` is in this crate.
use restride_fuzz as _;

const DATA_BYTES: usize = 512;

/// Input that starts with a version from 1 to 3 is a dictionary, and gets the rest of a file around
/// it. Otherwise nearly every change to it would only break the length before it.
fn file_of(bytes: &[u8]) -> Vec<u8> {
    let [version @ b'1'..=b'3', dictionary @ ..] = bytes else { return bytes.to_vec() };
    let length = &dictionary.len().to_le_bytes()[..if *version == b'1' { 2 } else { 4 }];
    let data: Vec<u8> = bytes.iter().rev().copied().cycle().take(DATA_BYTES).collect();
    [b"\x93NUMPY", &[version - b'0', 0][..], length, dictionary, &data].concat()
}

fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let (source, target) = (folder.path().join("source.npy"), folder.path().join("target.npy"));
    let file = file_of(bytes);
    std::fs::write(&source, &file).unwrap();
    let Ok(read) = Inspection::new(&source).describe() else { return };
    let data = &file[read.offset() as usize..][..read.data_bytes() as usize];

    let written =
        Conversion::new(&source, &target).order(read.order()).ignore_rest(true).run().unwrap();
    let reread = Inspection::new(&target).describe().unwrap();
    for copy in [&written, &reread] {
        assert_eq!((copy.item_type(), copy.shape()), (read.item_type(), read.shape()), "{read}");
    }
    assert!(reread.offset().is_multiple_of(64));
    assert_eq!(&std::fs::read(&target).unwrap()[reread.offset() as usize..], data);
    assert_eq!(
        Inspection::new(&source).show(vec![]).ok(),
        Inspection::new(&target).show(vec![]).ok()
    );
});
