//! Names of arrays and files that become paths.

use std::fs;
use std::path::Path;

use super::zarr::{BYTES, store, version_3};
use super::{assert_says, items_of, names_in, scratch};
use crate::io::NewFolder;
use crate::{Conversion, ErrorKind, Result};

const GROUP: &[u8] = br#"{"zarr_format": 3, "node_type": "group"}"#;

/// Converts a file whose arrays have these names, and each its own number as its only item.
fn convert(folder: &Path, names: &[&str], target: &str) -> Result<()> {
    let entry = |(at, name): (usize, &&str)| {
        let (name, end) = (crate::json::string(name), at + 1);
        format!(r#"{name}: {{"dtype": "U8", "shape": [1], "data_offsets": [{at}, {end}]}}"#)
    };
    let header = format!("{{{}}}", Vec::from_iter(names.iter().enumerate().map(entry)).join(","));
    let items = Vec::from_iter(1..=names.len() as u8);
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &items].concat();
    fs::write(folder.join("in.safetensors"), file).unwrap();
    Conversion::new(folder.join("in.safetensors"), folder.join(target)).run().map(drop)
}

/// Whether the file system in `folder` takes the two names for one.
fn are_one(folder: &Path, [one, other]: [&str; 2]) -> bool {
    let probe = tempfile::tempdir_in(folder).unwrap();
    fs::write(probe.path().join(one), "").unwrap();
    probe.path().join(other).exists()
}

/// Each array is in the store by itself if `is_possible`, and otherwise nothing is written.
#[track_caller]
fn assert_kept_or_refused(names: [&str; 2], is_possible: bool, words: &str) {
    let folder = scratch();
    let outcome = convert(folder.path(), &names, "out.zarr");
    if !is_possible {
        assert_says(outcome.unwrap_err(), ErrorKind::Format, &[words]);
        return assert_eq!(names_in(folder.path()), ["in.safetensors"]);
    }
    outcome.unwrap();
    for (name, item) in names.into_iter().zip(1..) {
        let items = items_of(&folder.path().join("out.zarr"), |it| it.array(name));
        assert_eq!(items.unwrap(), [item]);
    }
}

#[test]
fn a_name_never_leads_outside_the_store() {
    for name in ["../x", "a/../../x", "/x", "a//b", "zarr.json"] {
        assert_kept_or_refused(["first", name], false, "cannot be a name");
    }
    let paths = [r"..\x", r"\x", r"\\host\share\x", "C:x", "C:/x", "kernel:0", "a?", "x.", ".. "];
    let devices = ["nul", "g/CON", "aux.weight", "com1", "LPT\u{b2}", "nul .x", "conout$"];
    for name in paths.into_iter().chain(devices) {
        assert_kept_or_refused(["first", name], cfg!(unix), "on this system");
    }
    for name in ["auxiliary", "com10", "con_1", "x.nul", "a b", "é"] {
        assert_kept_or_refused(["first", name], true, "");
    }
}

#[test]
fn a_member_of_an_archive_never_leads_outside_its_folder() {
    for name in ["../x", "/x", r"..\x", "C:/x"] {
        let refusal = convert(scratch().path(), &["first", name], "out.npz").unwrap_err();
        assert_says(refusal, ErrorKind::Format, &["cannot be the name of a member"]);
    }
}

#[test]
fn two_spellings_never_share_files() {
    let (cases, accents) = (["t", "T"], ["\u{e9}", "e\u{301}"]);
    for (names, parts) in [(cases, cases), (["t/a", "T/b"], cases), (accents, accents)] {
        assert_kept_or_refused(names, !are_one(scratch().path(), parts), "only in case");
    }
}

#[test]
fn a_stray_file_never_joins_an_array_or_a_document() {
    let array = version_3("[2]", "[1]", BYTES, "");
    for stray in ["T/c/1", "t/c/0", "g/.ZMETADATA"] {
        let files = [("in/zarr.json", GROUP), ("in/x/zarr.json", &array), ("in/x/c/0", b"a")];
        let folder = store(&[&files[..], &[(&format!("in/{stray}"), b"b")]].concat());
        let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
        let outcome = Conversion::new(source, &target).each("*").rename("x", "t").run();
        if stray == "t/c/0" || are_one(folder.path(), ["t", "T"]) {
            assert_says(outcome.unwrap_err(), ErrorKind::Format, &["would share its files"]);
        } else {
            outcome.unwrap();
            assert_eq!(items_of(&target, |it| it.array("t")).unwrap(), b"a\0");
            assert_eq!(fs::read(target.join(stray)).unwrap(), b"b");
        }
    }
}

#[test]
fn a_new_folder_takes_no_key_that_leads_out_of_it() {
    let folder = scratch();
    let target = folder.path().join("out.zarr");
    let new = NewFolder::new(&target, None).unwrap();
    for key in ["../x", "/x", ""] {
        assert!(new.append(key, b"x").is_err() && new.link(folder.path(), key).is_err());
    }
}
