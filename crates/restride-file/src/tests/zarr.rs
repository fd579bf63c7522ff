//! Zarr stores that are written out here byte by byte, and what becomes of those that we write.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use restride::{Astype, Number};
use tempfile::TempDir;

use super::{assert_says, gzipped, items_of, names_in, noise, with_tiny_budget};
use crate::json::Json;
use crate::{Conversion, ErrorKind, Inspection, Operation, RawFormat, Result, parse};

pub(super) const BYTES: &str = r#"{"name": "bytes", "configuration": {"endian": "little"}}"#;

pub(super) fn store(keys: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (key, bytes) in keys {
        let path = folder.path().join(key);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

pub(super) fn read(keys: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    items_of(store(keys).path(), |it| it)
}

/// Keys in `changes` take the place of earlier ones.
pub(super) fn version_2(shape: &str, chunks: &str, changes: &str) -> Vec<u8> {
    let usual = r#""zarr_format": 2, "dtype": "|u1", "order": "C", "fill_value": 0"#;
    format!(r#"{{{usual}, "shape": {shape}, "chunks": {chunks}{changes}}}"#).into()
}

pub(super) fn version_3(shape: &str, chunks: &str, codecs: &str, changes: &str) -> Vec<u8> {
    let usual = r#""zarr_format": 3, "node_type": "array", "data_type": "uint8", "fill_value": 0"#;
    let grid = format!(r#"{{"name": "regular", "configuration": {{"chunk_shape": {chunks}}}}}"#);
    let keys = r#""chunk_key_encoding": {"name": "default"}"#;
    format!(r#"{{{usual}, {keys}, "shape": {shape}, "chunk_grid": {grid}, "codecs": [{codecs}]{changes}}}"#).into()
}

fn transpose(order: &str) -> String {
    format!(r#"{{"name": "transpose", "configuration": {{"order": {order}}}}}"#)
}

pub(super) fn sharding(chunk: &str, index: &str, location: &str) -> String {
    let settings =
        format!(r#""chunk_shape": {chunk}, "codecs": [{BYTES}], "index_codecs": [{BYTES}{index}]"#);
    format!(
        r#"{{"name": "sharding_indexed", "configuration": {{{settings}, "index_location": "{location}"}}}}"#
    )
}

fn index(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

#[test]
fn a_chunk_at_the_edge_is_whole() {
    let array = version_2("[2, 3]", "[2, 2]", "");
    let with = |edge: &[u8]| read(&[(".zarray", &array), ("0.0", &[1, 2, 4, 5]), ("0.1", edge)]);
    assert_eq!(with(&[3, 9, 6, 9]).unwrap(), [1, 2, 3, 4, 5, 6]);
    assert_says(
        with(&[3, 6]).unwrap_err(),
        ErrorKind::Format,
        &["chunk `0.1`", "2 bytes", "needs 4"],
    );
}

#[test]
fn an_absent_chunk_is_its_fill_value_and_stays_absent() {
    for (dtype, fill, item) in [
        ("float32", r#""NaN""#, &0x7fc0_0000_u32.to_le_bytes()[..]),
        ("float32", r#""0x7fc00001""#, &0x7fc0_0001_u32.to_le_bytes()),
        ("float64", "-0.0", &(-0.0_f64).to_le_bytes()),
        ("float16", r#""-Infinity""#, &[0, 0xfc]),
        ("bfloat16", "1.5", &[0xc0, 0x3f]),
        ("float8_e4m3fn", "-2.0", &[0xc0]),
        ("uint64", "18446744073709551615", &[0xff; 8]),
        ("complex64", r#"[1.0, "NaN"]"#, &[0, 0, 0x80, 0x3f, 0, 0, 0xc0, 0x7f]),
        ("bool", "true", &[1]),
        ("r16", "[1, 2]", &[1, 2]),
    ] {
        let changes = format!(r#", "data_type": "{dtype}", "fill_value": {fill}"#);
        let folder = store(&[("a/zarr.json", &version_3("[3]", "[2]", BYTES, &changes))]);
        let [source, target] = ["a", "b.zarr"].map(|name| folder.path().join(name));
        Conversion::new(&source, &target).run().unwrap();
        assert_eq!(names_in(&target), ["zarr.json"], "{dtype}");
        for path in [source, target] {
            assert_eq!(items_of(&path, |it| it).unwrap(), item.repeat(3), "{dtype}");
        }
    }
    let of_version_2 = |changes| read(&[(".zarray", &version_2("[1]", "[1]", changes))]);
    assert_eq!(of_version_2(r#", "fill_value": null"#).unwrap(), [0]);
    assert_eq!(of_version_2(r#", "dtype": ">i2", "fill_value": -2"#).unwrap(), [0xff, 0xfe]);
    assert_says(
        of_version_2(r#", "fill_value": 256"#).unwrap_err(),
        ErrorKind::Format,
        &["256", "uint8"],
    );
}

#[test]
fn chunks_may_have_any_order_of_axes() {
    let fortran = version_2("[2, 3]", "[2, 3]", r#", "order": "F""#);
    assert_eq!(
        read(&[(".zarray", &fortran), ("0.0", &[1, 4, 2, 5, 3, 6])]).unwrap(),
        [1, 2, 3, 4, 5, 6]
    );
    let turned =
        version_3("[2, 3, 2]", "[2, 3, 2]", &format!("{}, {BYTES}", transpose("[1, 2, 0]")), "");
    let chunk = [0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11];
    assert_eq!(
        read(&[("zarr.json", &turned), ("c/0/0/0", &chunk)]).unwrap(),
        Vec::from_iter(0..12)
    );
    // The shard is 3 x 2 once it is transposed, so each of its chunks is a row of the array.
    let codecs = format!("{}, {}", transpose("[1, 0]"), sharding("[3, 1]", "", "end"));
    let shard = [&[1, 2, 3, 4, 5, 6][..], &index(&[0, 3, 3, 3])].concat();
    let array = version_3("[2, 3]", "[2, 3]", &codecs, "");
    assert_eq!(read(&[("zarr.json", &array), ("c/0/0", &shard)]).unwrap(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_shard_has_its_index_at_either_end_and_its_chunks_anywhere() {
    let with = |checksum, location, shard: &[&[u8]]| {
        let array =
            version_3("[6]", "[6]", &sharding("[2]", checksum, location), r#", "fill_value": 9"#);
        read(&[("zarr.json", &array), ("c/0", &shard.concat())])
    };
    let entries = |start| index(&[start + 2, 2, u64::MAX, u64::MAX, start, 2]);
    let (data, crc32c) = (&[5, 6, 1, 2][..], r#", {"name": "crc32c"}"#);
    let sum = crc32c::crc32c(&entries(0)).to_le_bytes();
    for items in [
        with("", "end", &[data, &entries(0)]),
        with("", "start", &[&entries(48), data]),
        with(crc32c, "end", &[data, &entries(0), &sum]),
    ] {
        assert_eq!(items.unwrap(), [1, 2, 9, 9, 5, 6]);
    }
    for (items, cause) in [
        (with(crc32c, "end", &[data, &entries(1), &sum]), "checksum"),
        (with("", "end", &[data, &entries(u64::MAX - 3)]), "past the shard's end"),
        (with("", "end", &[data]), "fewer than its index"),
    ] {
        assert_says(items.unwrap_err(), ErrorKind::Format, &["shard `c/0`", cause]);
    }
}

#[test]
fn the_wrong_separator_never_reads_as_fill() {
    let with =
        |changes| read(&[(".zarray", &version_2("[1, 2]", "[1, 2]", changes)), ("0/0", &[1, 2])]);
    assert_eq!(with("").unwrap(), [1, 2]);
    assert_says(
        with(r#", "dimension_separator": ".""#).unwrap_err(),
        ErrorKind::Format,
        &["`0/0`", "separator"],
    );
}

#[test]
fn a_lost_folder_of_chunks_never_reads_as_fill() {
    let array = version_3("[1, 1, 1]", "[1, 1, 1]", BYTES, "");
    for key in ["c", "c/0", "c/0/0"] {
        let folder = store(&[("zarr.json", &array), (key, b"in the way")]);
        let words = ["chunk `c/0/0/0`", &format!("`{key}` should be a folder")];
        assert_says(items_of(folder.path(), |it| it).unwrap_err(), ErrorKind::Format, &words);
        fs::remove_file(folder.path().join(key)).unwrap();
        assert_eq!(items_of(folder.path(), |it| it).unwrap(), [0]);
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink("nowhere", folder.path().join(key)).unwrap();
            assert_says(items_of(folder.path(), |it| it).unwrap_err(), ErrorKind::Format, &words);
        }
    }
}

#[test]
fn no_axes_is_one_item() {
    assert_eq!(read(&[(".zarray", &version_2("[]", "[]", "")), ("0", &[7])]).unwrap(), [7]);
    assert_eq!(
        read(&[("zarr.json", &version_3("[]", "[]", BYTES, "")), ("c", &[7])]).unwrap(),
        [7]
    );
}

#[test]
fn a_damaged_chunk_is_named() {
    for compression in ["zstd", "gzip", "blosc", "none"] {
        let folder = store(&[("in.raw", &noise(4000))]);
        let [source, target] = ["in.raw", "out.zarr"].map(|name| folder.path().join(name));
        let conversion =
            Conversion::new(source, &target).raw(RawFormat::new("u1".parse().unwrap(), [-1]));
        conversion.chunks([1000]).compress(compression.parse().unwrap()).run().unwrap();
        let (key, mut whole) = (target.join("c/2"), fs::read(target.join("c/2")).unwrap());
        let mut damages = vec![Vec::new(), whole[..500].to_vec(), whole.repeat(3)];
        whole[500] ^= 1;
        damages.extend(matches!(compression, "zstd" | "gzip").then_some(whole));
        for damage in damages {
            fs::write(&key, damage).unwrap();
            assert_says(
                items_of(&target, |it| it).unwrap_err(),
                ErrorKind::Format,
                &["chunk `c/2`"],
            );
        }
        fs::remove_file(&key).unwrap();
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink("nowhere", &key).unwrap();
            assert_says(items_of(&target, |it| it).unwrap_err(), ErrorKind::Io, &["chunk `c/2`"]);
        }
    }
    let array = version_2("[1000]", "[1000]", r#", "compressor": {"id": "gzip"}"#);
    let bomb = read(&[(".zarray", &array), ("0", &gzipped(&[0; 100_000]))]);
    assert_says(bomb.unwrap_err(), ErrorKind::Format, &["chunk `0`", "inflates"]);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (changes, kind, name) in [
        (r#", "compressor": {"id": "bz2"}"#, ErrorKind::Format, "`bz2`"),
        (r#", "filters": [{"id": "quantize"}]"#, ErrorKind::Format, "`quantize`"),
        (r#", "dtype": "|O""#, ErrorKind::ItemType, "objects"),
        (r#", "chunks": [0]"#, ErrorKind::Format, "(0,)"),
        (r#", "chunks": [1000000000000]"#, ErrorKind::Limit, "--memory"),
        (r#", "zarr_format": 4"#, ErrorKind::Format, "`4`"),
        (",\n", ErrorKind::Format, "line 2: JSON allows no comma before `}`"),
        (r#", "compressor": {"level": 1}"#, ErrorKind::Format, "the key `name` is missing"),
        (r#", "zarr_format": 2.5"#, ErrorKind::Format, "`2.5`"),
        (r#", "shape": [9007199254740993.0]"#, ErrorKind::Format, "is not a valid size"),
        (&format!(r#", "deep": {}"#, "[".repeat(100_000)), ErrorKind::Limit, "128"),
    ] {
        assert_says(
            read(&[(".zarray", &version_2("[2]", "[2]", changes))]).unwrap_err(),
            kind,
            &[name],
        );
    }
}

#[test]
fn metadata_reads_alike_however_it_was_saved() {
    let text = "\u{feff}\r\n{\t\"\\u0073hape\":[2.0]\r\n,\"dtype\" : \"\\u003eu2\",\"dimension_separator\":\"\\/\",
        \"chunks\":[ 2e+00 ],\"order\":\"C\",\"zarr_format\":2.0,\"note\":[NaN,-Infinity,\"}\\\"\"]}\r\n\n";
    assert_eq!(read(&[(".zarray", text.as_bytes()), ("0", b"abcd")]).unwrap(), b"abcd");
    for damaged in
        ["", "{", "{,}", "{\"a\":1,}", "{\"a\" 1}", "{a:1}", "[1 2]", "{} {}", "\"\\", "nul"]
    {
        assert!(Json::parse(damaged.as_bytes()).is_err(), "{damaged}");
    }
}

pub(super) fn dataset() -> TempDir {
    let attributes =
        br#"{"_ARRAY_DIMENSIONS": ["time", "y", "x"], "units": "\u00b0C", "top": Infinity}"#;
    store(&[
        ("in/.zgroup", br#"{"zarr_format": 2}"#),
        ("in/.zattrs", br#"{"title": "test"}"#),
        ("in/heat/.zarray", &version_2("[2, 1, 3]", "[1, 1, 3]", r#", "fill_value": 5"#)),
        ("in/heat/.zattrs", attributes),
        ("in/heat/0.0.0", &[1, 2, 3]),
        ("in/x/.zarray", &version_2("[3]", "[3]", "")),
        ("in/x/.zattrs", br#"{"_ARRAY_DIMENSIONS": ["x"]}"#),
        ("in/x/0", &[7, 8, 9]),
    ])
}

pub(super) fn value_in(path: &Path, keys: &[&str]) -> String {
    let text = fs::read(path).unwrap();
    keys.iter()
        .fold(Json::parse(&text).unwrap(), |json, key| json.require(key).unwrap())
        .text()
        .to_owned()
}

#[test]
fn names_attributes_and_fill_values_follow_their_array() {
    let folder = dataset();
    let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
    let slice = |text| Operation::Slice(parse::slices(text).unwrap());
    for (operation, names) in [
        (Operation::Permute(vec![-1, 0, 1]), r#"["x", "time", "y"]"#),
        (slice("0,None"), r#"["dim_0_1", "y", "x"]"#),
        (slice("...,::2"), r#"["time", "y", "x"]"#),
        (Operation::Pattern("t y x -> x (y t)".parse().unwrap()), r#"["x", "dim_1_2"]"#),
        (Operation::Reshape(vec![2, 3]), r#"["time", "x"]"#),
        (Operation::Astype(Astype::new(Number::I16).scale(-2.0)), r#"["time", "y", "x"]"#),
    ] {
        let conversion = Conversion::new(&source, &target).each("h*").zarr_version(3);
        conversion.then(operation).overwrite(true).run().unwrap();
        assert_eq!(value_in(&target.join("heat/zarr.json"), &["dimension_names"]), names);
    }
    let attributes = r#"{"units": "\u00b0C", "top": Infinity, "_FillValue": -32768}"#;
    assert_eq!(value_in(&target.join("heat/zarr.json"), &["attributes"]), attributes);
    assert_eq!(value_in(&target.join("heat/zarr.json"), &["fill_value"]), "-32768");
    assert_eq!(value_in(&target.join("zarr.json"), &["attributes", "title"]), r#""test""#);
    assert_eq!(names_in(&target.join("heat/c")), ["0"]);
    assert_eq!(items_of(&target, |it| it.array("x")).unwrap(), [7, 8, 9]);
}

#[test]
fn an_array_that_cannot_be_read_is_listed_and_carried_over_as_it_is() {
    let folder = dataset();
    let source = folder.path().join("in");
    fs::write(
        source.join("x/.zarray"),
        version_2("[3]", "[3]", r#", "compressor": {"id": "lzma"}"#),
    )
    .unwrap();
    let listed = Inspection::new(&source).arrays().unwrap();
    assert_eq!(listed[0].1.as_ref().unwrap().stored_bytes(), Some(3));
    assert!(listed[1].0.as_deref() == Some("x") && listed[1].1.is_err());
    let in_place =
        Conversion::new(&source, &source).each("heat").chunks([-1, 1, 1]).overwrite(true);
    assert_says(
        in_place.clone().zarr_version(3).run().unwrap_err(),
        ErrorKind::Format,
        &["`lzma`", "--zarr-version 2"],
    );
    in_place.run().unwrap();
    assert_eq!(fs::read(source.join("x/0")).unwrap(), [7, 8, 9]);
    assert_eq!(items_of(&source, |it| it.array("heat")).unwrap(), [1, 2, 3, 5, 5, 5]);
    assert_eq!(names_in(folder.path()), ["in"]);
}

#[test]
fn what_lies_beyond_the_edge_or_equals_the_fill_value_takes_no_file() {
    let array = version_2("[5]", "[5]", r#", "fill_value": 7"#);
    let folder = store(&[("in/.zarray", &array), ("in/0", &[7, 7, 1, 2, 3])]);
    let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
    let plain = Conversion::new(&source, &target).compress("none".parse().unwrap()).threads(1);
    plain.clone().zarr_version(3).chunks([2]).run().unwrap();
    assert_eq!(names_in(&target.join("c")), ["1", "2"]);
    assert_eq!(fs::read(target.join("c/2")).unwrap(), [3, 7]);
    plain.chunks([1]).shards([2]).overwrite(true).run().unwrap();
    assert_eq!(names_in(&target.join("c")), ["1", "2"]);
}

/// The index is written in pieces, under one checksum.
#[test]
fn a_shard_may_have_thousands_of_chunks() {
    let items = noise(5000);
    let folder = store(&[("in/.zarray", &version_2("[5000]", "[5000]", "")), ("in/0", &items)]);
    let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
    let plain = Conversion::new(&source, &target).compress("none".parse().unwrap());
    plain.chunks([1]).shards([-1]).run().unwrap();
    assert!(items_of(&target, |it| it).unwrap() == items);
}

#[test]
fn a_store_is_replaced_only_when_asked_and_another_folder_never() {
    let folder = dataset();
    let [source, other] = ["in", "other.zarr"].map(|name| folder.path().join(name));
    fs::create_dir(&other).unwrap();
    fs::write(other.join("notes"), "mine").unwrap();
    for (conversion, cause) in [
        (Conversion::new(&source, &source).each("*"), "--overwrite"),
        (Conversion::new(&source, &source).array("x").overwrite(true), "would lose `heat`"),
        (Conversion::new(source.join("x"), &source).overwrite(true), "would delete the source"),
        (Conversion::new(&source, &other).array("x").overwrite(true), "no Zarr store"),
        (Conversion::new(&source, other.with_extension("npy")), "`heat`, `x`"),
        (Conversion::new(&source, &other).array("../in/x"), "leads outside"),
        (Conversion::new(&source, &other).array("y"), "no array `y`"),
        (Conversion::new(&source, &other).each("y*"), "no array matches"),
    ] {
        assert_says(conversion.run().unwrap_err(), ErrorKind::Format, &[cause]);
    }
    assert_eq!(names_in(&other), ["notes"]);
    assert_eq!(names_in(&source), [".zattrs", ".zgroup", "heat", "x"]);
}

#[test]
fn a_cancelled_store_leaves_the_old_one_and_nothing_else() {
    let folder = dataset();
    let source = folder.path().join("in");
    let tiling =
        Conversion::new(&source, &source).each("heat").then(Operation::Tile(vec![40, 50, 1]));
    let tiling = with_tiny_budget(tiling.chunks([8, 10, 3]).overwrite(true), 8000);
    for quarters in 0..=4 {
        let stopped = tiling.run_with(|progress| match progress.total() {
            Some(total) if progress.done() * 4 >= total * quarters => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(names_in(folder.path()), ["in"]);
        assert_eq!(items_of(&source, |it| it.array("heat")).unwrap(), [1, 2, 3, 5, 5, 5]);
    }
}

#[test]
fn an_array_is_not_put_where_its_group_would_misread_it() {
    let folder = dataset();
    let heat = folder.path().join("in/heat");
    let in_place = Conversion::new(&heat, &heat).chunks([-1, 1, 1]).overwrite(true);
    assert_says(
        in_place.clone().zarr_version(3).run().unwrap_err(),
        ErrorKind::Format,
        &["--zarr-version 2"],
    );
    in_place.clone().run().unwrap();
    fs::write(folder.path().join("in/.zmetadata"), "{}").unwrap();
    let stale = in_place.zarr_version(2).run().unwrap_err();
    assert_says(stale, ErrorKind::Format, &["consolidated", "--each"]);
}

#[test]
fn a_group_keeps_its_other_files_and_its_meaning_to_xarray() {
    let floats = version_2("[1]", "[1]", r#", "dtype": "<f4", "fill_value": "NaN""#);
    let folder = store(&[
        ("in/.zgroup", br#"{"zarr_format": 2}"#),
        ("in/.zmetadata", b"{}"),
        ("in/OME/notes.xml", b"mine"),
        ("in/heat/.zarray", &floats),
        ("in/heat/.zattrs", br#"{"_ARRAY_DIMENSIONS": ["x"], "scale_factor": 2}"#),
        ("in/height/.zarray", &version_2("[]", "[]", "")),
    ]);
    let path = folder.path().join("in");
    let to_integers = Operation::Astype(Astype::new(Number::I16));
    Conversion::new(&path, &path).each("he*").then(to_integers).overwrite(true).run().unwrap();
    assert_eq!(names_in(&path), [".zgroup", ".zmetadata", "OME", "heat", "height"]);
    assert_eq!(fs::read(path.join("OME/notes.xml")).unwrap(), b"mine");
    assert_eq!(value_in(&path.join("height/.zattrs"), &["_ARRAY_DIMENSIONS"]), "[]");
    assert_eq!(value_in(&path.join("heat/.zarray"), &["fill_value"]), "-32768");
}

#[test]
fn an_hdf5_file_is_replaced_only_when_asked() {
    let folder = dataset();
    let target = folder.path().join("datasets");
    fs::write(&target, b"\x89HDF\r\n\x1a\n...").unwrap();
    let conversion =
        Conversion::new(folder.path().join("in/x"), &target).format(crate::Format::Raw);
    assert_says(conversion.run().unwrap_err(), ErrorKind::Format, &["datasets", "--overwrite"]);
    conversion.overwrite(true).run().unwrap();
}
