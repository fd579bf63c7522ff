//! What a Zarr array says beside its items, and how much of its storage a new one keeps.

use std::fs;
use std::path::{Path, PathBuf};

use restride::{Astype, Number};
use tempfile::TempDir;

use super::zarr::{BYTES, read, store, value_in, version_2, version_3};
use super::zarr_files::{array_in, open};
use super::{assert_says, gzipped, items_of, names_in};
use crate::json::Object;
use crate::{Conversion, ErrorKind, Operation};

const TEXT: &str = r#", "dtype": "|O", "fill_value": "", "filters": [{"id": "vlen-utf8"}]"#;

/// Converts the store `in` of `folder`, and returns the result's path.
fn converted(folder: &TempDir, adjust: impl FnOnce(Conversion) -> Conversion) -> PathBuf {
    let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
    adjust(Conversion::new(source, &target).overwrite(true)).run().unwrap();
    target
}

fn text_of(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn strings(all: &[&[u8]]) -> Vec<u8> {
    let counted = |text: &&[u8]| [&(text.len() as u32).to_le_bytes(), *text].concat();
    (all.len() as u32).to_le_bytes().into_iter().chain(all.iter().flat_map(counted)).collect()
}

#[test]
fn an_object_loses_entries_and_keeps_the_rest_of_its_text() {
    for (text, rest) in [
        (r#" { "a": 1 , "b" : [1, "]"], "a":2}"#, r#"{ "b" : [1, "]"]}"#),
        (r#"{"b":"é\"","\u0061":{"a":1},"c":null}"#, r#"{"b":"é\"","c":null}"#),
        (r#"{"a": NaN}"#, "{}"),
        ("{ }", "{ }"),
    ] {
        let mut object = Object::parse(text.into()).unwrap();
        object.remove(&["a"]);
        assert_eq!(object.json().text(), rest);
        object.set("a", r#"{"x": 1}"#);
        assert_eq!(object.take("a").unwrap().into_text(), r#"{"x": 1}"#);
        assert_eq!(object.into_text(), rest);
    }
}

#[test]
fn the_marker_of_gaps_is_where_xarray_looks() {
    let names = r#""_ARRAY_DIMENSIONS": ["x"]"#;
    for (fill, attributes, missing, rest) in [
        ("5", format!(r#"{{{names}, "a": 1}}"#), Some(5), r#"{"a": 1}"#),
        ("5", format!(r#"{{"_FillValue": 9, {names}}}"#), Some(5), "{}"),
        ("null", format!(r#"{{"_FillValue": 9, {names}}}"#), Some(9), "{}"),
        ("5", r#"{"_FillValue": [9]}"#.to_owned(), Some(9), "{}"),
        ("5", r#"{"_FillValue": "none"}"#.to_owned(), None, r#"{"_FillValue": "none"}"#),
        ("null", format!("{{{names}}}"), None, "{}"),
    ] {
        let array = version_2("[1]", "[1]", &format!(r#", "fill_value": {fill}"#));
        let folder = store(&[("in/.zarray", &array), ("in/.zattrs", attributes.as_bytes())]);
        for version in [0, 2, 3] {
            let path = match version {
                0 => folder.path().join("in"),
                _ => converted(&folder, |it| it.zarr_version(version)),
            };
            let notes = array_in(&path).notes;
            assert_eq!(notes.missing, missing.map(|it| vec![it]), "{attributes}");
            assert_eq!(notes.attributes.as_deref().unwrap_or("{}"), rest);
        }
    }
}

#[test]
fn a_fill_value_that_marks_no_gap_is_null_in_version_2_and_every_chunk_is_stored() {
    let array = version_3("[4]", "[1]", BYTES, r#", "fill_value": 7, "dimension_names": ["x"]"#);
    let folder = store(&[("in/zarr.json", &array), ("in/c/0", &[1]), ("in/c/3", &[0])]);
    let target = converted(&folder, |it| it.zarr_version(2));
    assert!(text_of(&target.join(".zarray")).contains(r#""fill_value": null"#));
    assert_eq!(names_in(&target), [".zarray", ".zattrs", "0", "1", "2", "3"]);
    assert_eq!(items_of(&target, |it| it).unwrap(), [1, 7, 7, 0]);
}

#[test]
fn nczarr_names_its_dimensions_in_three_ways() {
    for (in_array, attributes) in [
        (r#", "_NCZARR_ARRAY": {"dimrefs": ["/row", "/g/col"]}"#, "{}"),
        (r#", "_nczarr_array": {"dimrefs": ["/row", "/g/col"]}"#, "{}"),
        ("", r#"{"_nczarr_array": {"dimension_references": ["/row", "/g/col"]}}"#),
    ] {
        let array = version_2("[1, 1]", "[1, 1]", in_array);
        let folder = store(&[(".zarray", &array), (".zattrs", attributes.as_bytes())]);
        let names = ["row", "col"].map(|name| Some(name.to_owned()));
        assert_eq!(array_in(folder.path()).notes.dimension_names.unwrap(), names);
    }
}

#[test]
fn an_unknown_key_is_refused_unless_it_may_be_ignored() {
    for (value, is_read) in [("1", false), ("{}", false), (r#"{"must_understand": false}"#, true)] {
        let entry = format!(r#", "offset": {value}"#);
        let group = |entry| format!(r#"{{"zarr_format": 3, "node_type": "group"{entry}}}"#);
        for (in_group, in_array) in [(&*entry, ""), ("", &*entry)] {
            let array = version_3("[1]", "[1]", BYTES, in_array);
            match read(&[("zarr.json", group(in_group).as_bytes()), ("a/zarr.json", &array)]) {
                outcome if is_read => assert_eq!(outcome.unwrap(), [0]),
                outcome => assert_says(outcome.unwrap_err(), ErrorKind::Format, &["`offset`"]),
            }
        }
    }
}

#[test]
fn big_endian_bfloat16_is_swapped_for_version_2() {
    let changes = r#", "data_type": "bfloat16", "fill_value": 3.0"#;
    let array = version_3("[5]", "[2]", &BYTES.replace("little", "big"), changes);
    let folder = store(&[("in/zarr.json", &array), ("in/c/0", &[0x3f, 0x80, 0x40, 0])]);
    let target = converted(&folder, |it| it.zarr_version(2));
    let expected = [&[0x80, 0x3f, 0, 0x40][..], &[0x40; 6]].concat();
    assert_eq!(items_of(&target, |it| it).unwrap(), expected);
    assert_eq!(names_in(&target), [".zarray", "0"]);
}

#[test]
fn large_attributes_are_kept_or_the_budget_for_them_is_named() {
    let attributes = format!(r#"{{"note": "{}"}}"#, "x".repeat(6 << 20));
    let array = version_3("[1]", "[1]", BYTES, &format!(r#", "attributes": {attributes}"#));
    let folder = store(&[("in/zarr.json", &array)]);
    let error = items_of(&folder.path().join("in"), |it| it.memory(1 << 20)).unwrap_err();
    assert_says(error, ErrorKind::Limit, &["metadata", "20M"]);
    let target = converted(&folder, |it| it.memory(20 << 20).zarr_version(2));
    assert!(text_of(&target.join(".zattrs")) == attributes);
}

#[test]
fn codecs_are_kept_and_follow_the_type_of_the_items() {
    let codecs = r#", "dtype": "<i2", "dimension_separator": "/",
        "filters": [{"id": "delta", "dtype": "<i2", "astype": "|i1"}, {"id": "shuffle", "elementsize": 2}],
        "compressor": {"id": "blosc", "cname": "zstd", "clevel": 2, "shuffle": 2}"#;
    let folder = store(&[("in/.zarray", &version_2("[2, 2]", "[2, 2]", codecs))]);
    let astype = |to| Operation::Astype(Astype::new(to).bias(300.0));
    let wider = converted(&folder, |it| it.then(astype(Number::I32)));
    assert_eq!(
        value_in(&wider.join(".zarray"), &["filters"]),
        r#"[{"id": "delta", "dtype": "<i4", "astype": "<i4"}, {"id": "shuffle", "elementsize": 4}]"#
    );
    assert_eq!(value_in(&wider.join(".zarray"), &["dimension_separator"]), r#""/""#);
    let floats = converted(&folder, |it| it.then(astype(Number::F64)).zarr_version(3));
    let codecs = value_in(&floats.join("zarr.json"), &["codecs"]);
    let blosc = r#""zstd", "blocksize": 0, "clevel": 2, "shuffle": "bitshuffle", "typesize": 8"#;
    assert!(codecs.contains(blosc) && !codecs.contains("delta"), "{codecs}");
}

#[test]
fn text_reads_as_items_of_its_longest_string_and_is_written_as_it_was() {
    let chunk = strings(&["é\0x".as_bytes(), b""]);
    let folder = store(&[("in/.zarray", &version_2("[3]", "[2]", TEXT)), ("in/0", &chunk)]);
    let letters = "é\0x\0\0\0\0\0\0".chars().flat_map(|it| u32::from(it).to_le_bytes());
    assert_eq!(items_of(&folder.path().join("in"), |it| it).unwrap(), Vec::from_iter(letters));
    assert_eq!(fs::read(converted(&folder, |it| it).join("0")).unwrap(), chunk);
}

#[test]
fn text_that_is_damaged_or_too_large_is_refused() {
    let array = version_2("[2]", "[2]", TEXT);
    for (chunk, cause) in [
        (strings(&[b"a\0", b""]), "ends in NUL"),
        (strings(&[b"\xff", b""]), "not UTF-8"),
        (strings(&[b"a"]), "its shape needs"),
        (vec![0xff; 4], "ends before its last string"),
        (vec![2, 0, 0, 0, 0xff, 0xff, 0xff, 0xff], "ends before its last string"),
    ] {
        let error = read(&[(".zarray", &array), ("0", &chunk)]).unwrap_err();
        assert_says(error, ErrorKind::Format, &["chunk `0`", cause]);
    }
    let gzip = format!(r#"{TEXT}, "compressor": {{"id": "gzip"}}"#);
    let long = gzipped(&strings(&[&[b'a'; 300_000]]));
    for (shape, keys, mebibytes) in [("[500000]", 1, 2), ("[1]", 2, 19)] {
        let array = version_2(shape, if keys == 1 { "[1000]" } else { "[1]" }, &gzip);
        let folder = store(&[(".zarray", &array[..]), ("0", &long)][..keys]);
        let error = items_of(folder.path(), |it| it.memory(1 << 20)).unwrap_err();
        assert_says(error, ErrorKind::Limit, &["text", &format!(" {mebibytes}M")]);
        items_of(folder.path(), |it| it.memory(mebibytes << 20)).unwrap();
    }
}

#[test]
fn each_group_that_had_consolidated_metadata_gets_it_anew() {
    let group = |more| format!(r#"{{"zarr_format": 3, "node_type": "group"{more}}}"#);
    let folder = store(&[
        ("in/zarr.json", group(r#", "consolidated_metadata": null"#).as_bytes()),
        ("in/g/zarr.json", group(r#", "consolidated_metadata": {"metadata": {}}"#).as_bytes()),
        ("in/g/a/zarr.json", &version_3("[2]", "[2]", BYTES, "")),
        ("in/b/zarr.json", &version_3("[2]", "[2]", BYTES, "")),
    ]);
    let target = converted(&folder, |it| it.each("g/a").chunks([1]));
    assert_eq!(open(&target).container().unwrap().consolidated_groups().unwrap(), ["g"]);
    let keys =
        ["consolidated_metadata", "metadata", "a", "chunk_grid", "configuration", "chunk_shape"];
    assert_eq!(value_in(&target.join("g/zarr.json"), &keys), "[1]");
    assert_eq!(names_in(&target.join("g")), ["a", "zarr.json"]);
    let target = converted(&folder, |it| it.each("g/a").chunks([1]).zarr_version(2));
    assert_eq!(value_in(&target.join("g/.zmetadata"), &["metadata", "a/.zarray", "chunks"]), "[1]");
}
