use std::fs;

use super::checksum::IS_WAIVED;
use crate::format::samples::{
    count_refused_mutants, items, names, open, read_all, sample, scratch,
};
use crate::{Conversion, Error, ErrorKind, Format};

const SAMPLES: [&str; 2] = ["run.h5", "run_earliest.h5"];

/// The first error in a sample once `damage` is done to the bytes from each `mark` on.
fn refusal(name: &str, mark: &[u8], damage: impl Fn(&mut [u8], usize)) -> Error {
    let (mut bytes, folder) = (fs::read(sample(name)).unwrap(), scratch());
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(mark) {
            damage(&mut bytes[at..], at);
        }
    }
    let path = folder.path().join("damaged");
    fs::write(&path, bytes).unwrap();
    read_all(&path).unwrap_err()
}

#[track_caller]
fn assert_says(error: Error, words: &[&str]) {
    assert_eq!(error.kind(), ErrorKind::Format, "{error}");
    assert!(words.iter().all(|word| error.message().contains(word)), "{error}");
}

#[test]
fn every_way_of_storing_gives_the_same_items() {
    let numbers = Vec::from_iter((0..300_u16).flat_map(u16::to_le_bytes));
    for path in SAMPLES.map(sample) {
        let mut stored = open(&path).unwrap().names().unwrap();
        stored.retain(|name| name.starts_with("stored/"));
        assert_eq!(stored.len(), 9);
        for name in stored {
            assert_eq!(items(&path, &name).unwrap(), numbers, "{name}");
        }
    }
}

#[test]
fn an_array_has_its_axes_and_attributes() {
    let frames = fs::read(sample("frames.npy")).unwrap();
    let gains =
        Vec::from_iter((0..9).map(|nth| format!("\"gain {nth}\": {:.1}", nth as f64 / 2.0)));
    for path in SAMPLES.map(sample) {
        let opened = open(&path).unwrap();
        let array = opened.named("/frames").unwrap();
        assert_eq!(array.description.format(), Format::Hdf5);
        assert_eq!(array.description.chunks().unwrap(), [6, 24, 32]);
        assert_eq!(array.description.codecs(), ["shuffle", "zlib"]);
        assert_eq!(array.notes.dimension_names, names(&["time", "y", "x"]));
        assert_eq!(array.notes.attributes.unwrap(), format!("{{{}}}", gains.join(", ")));
        assert_eq!(items(&path, "frames").unwrap(), frames[128..]);
        let time = opened.container().unwrap().outline("time").unwrap().unwrap();
        assert_eq!((time.shape, time.dimension_names), (vec![12], names(&["time"])));
        assert_eq!(time.attributes, None);
    }
}

#[test]
fn text_and_records_have_numpys_types() {
    let text = "dark\0\0\0\0\0\0\0\0größer".chars().flat_map(|it| u32::from(it).to_le_bytes());
    let text = Vec::from_iter(text);
    for path in SAMPLES.map(sample) {
        let opened = open(&path).unwrap();
        let [notes, events] = ["notes", "events"].map(|name| opened.named(name).unwrap());
        assert_eq!(notes.description.item_type().literal(), "'<U6'");
        assert!(notes.notes.is_text_of_any_length);
        assert_eq!(items(&path, "notes").unwrap(), text);
        let record = "[('f0', '|u1'), ('f1', '>f4'), ('f2', '|S3')]";
        assert_eq!(events.description.item_type().literal(), record);
        assert_eq!(items(&path, "events").unwrap(), b"\x01\x3f\0\0\0on\0\x09\x40\0\0\0off");
    }
}

#[test]
fn a_store_has_version_2_only_if_an_array_needs_it() {
    let folder = scratch();
    let [whole, frames] = ["whole.zarr", "frames.zarr"].map(|name| folder.path().join(name));
    Conversion::new(sample("run.h5"), &whole).run().unwrap();
    Conversion::new(sample("run.h5"), &frames).array("frames").run().unwrap();
    assert!(whole.join("events/.zarray").exists() && frames.join("zarr.json").exists());
}

#[test]
fn each_structure_is_checked_and_named() {
    for mark in "OHDR BTHD BTIN BTLF FRHP FHDB FAHD FADB EAHD EAIB EADB".split(' ') {
        let error = refusal("run.h5", mark.as_bytes(), |bytes, _| bytes[15] ^= 1);
        assert_says(error, &["at byte", "checksum is wrong"]);
    }
    for mark in ["TREE", "SNOD", "HEAP", "GCOL"] {
        let error = refusal("run_earliest.h5", mark.as_bytes(), |bytes, _| bytes[0] = 0);
        assert_says(error, &["at byte", mark]);
    }
}

#[test]
fn a_damaged_chunk_is_named() {
    // Only the chunks of `fixed` and `implicit` go on from 7 to 15.
    let error = refusal("run.h5", &[6, 0, 7, 0, 15, 0], |bytes, _| bytes[0] = 1);
    assert_says(error, &["`stored/fixed`", "the chunk at (0, 0)", "fletcher32"]);
}

#[test]
fn a_tree_that_leads_to_itself_is_refused() {
    // The first child of a node of level 1 follows its head and a key for two axes.
    let error = refusal("run_earliest.h5", b"TREE\x01\x01", |bytes, at| {
        bytes[56..64].copy_from_slice(&(at as u64 - 512).to_le_bytes());
    });
    assert_says(error, &["at byte", "does not belong in its tree"]);
}

#[test]
fn a_truncated_file_is_refused() {
    for name in SAMPLES {
        let (whole, folder) = (fs::read(sample(name)).unwrap(), scratch());
        let path = folder.path().join("short");
        fs::write(&path, &whole[..whole.len() - 1]).unwrap();
        assert_says(read_all(&path).unwrap_err(), &["truncated", &whole.len().to_string()]);
    }
}

#[test]
fn damaged_files_are_errors() {
    let count = std::env::var("MUTANTS").map_or(300, |count| count.parse().unwrap());
    IS_WAIVED.set(true);
    for name in SAMPLES.into_iter().chain(["weather.nc"]) {
        assert!(count_refused_mutants(name, count) > count / 4);
    }
}
