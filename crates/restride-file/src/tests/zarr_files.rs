//! Arrays and chunks that reach a new store without being decoded, or from memory.

use std::fs;
use std::path::Path;

use restride::Order;
use restride::internal::AxisNeed;

use super::zarr::{BYTES, sharding, store, value_in, version_2, version_3};
use super::{items_of, names_in, noise};
use crate::boxes::Writer;
use crate::codec::Method;
use crate::format::zarr::{Design, NewArray};
use crate::format::{Array, Data, Notes, Opened, Opener};
use crate::io::{NewFolder, Region};
use crate::plan::{Goal, Limits, Rates};
use crate::progress::Watch;
use crate::sys::{Identity, Status};
use crate::task::Task;
use crate::{Conversion, Description, Format};

pub(super) fn open(path: &Path) -> Opened {
    let opener = Opener { will_read: true, memory: 1 << 20, ..Opener::new(path) };
    opener.open(path, &mut Watch::nobody()).unwrap()
}

pub(super) fn array_in(path: &Path) -> Array {
    open(path).take(None).unwrap().remove(0)
}

/// An array like `source`, but of this `shape`.
fn like(source: &Array, shape: &[usize], notes: &Notes, method: Option<Method>) -> NewArray {
    let (old, version) = (&source.description, notes.version.unwrap());
    let mut array =
        Description::new(Format::Zarr, old.item_type().clone(), shape, Order::C, 0).unwrap();
    (array.chunks, array.shards) = (old.chunks.clone(), old.shards.clone());
    NewArray::new(&Design { version, array: &array, method, notes }).unwrap()
}

/// Writes `array` to `target`, with the files of `source` from its second on at its third place.
fn adopt(array: &NewArray, source: &Array, target: &Path, links: bool) {
    let (folder, watch) = (NewFolder::new(target, None).unwrap(), &mut Watch::nobody());
    array.adopt(source, std::slice::from_ref(&(1..3)), &[2], (&folder, ""), links, watch).unwrap();
    array.write_metadata(&folder, "").unwrap();
    folder.commit(|_| false, watch).unwrap();
}

fn inode(path: &Path) -> Identity {
    Status::of_name(path).unwrap().identity
}

#[test]
fn chunks_are_adopted_as_links_or_as_copies() {
    let array = version_3("[6]", "[2]", BYTES, r#", "fill_value": 9"#);
    let folder = store(&[("in/zarr.json", &array), ("in/c/0", &[1, 2]), ("real", &[3, 4])]);
    #[cfg(unix)]
    std::os::unix::fs::symlink("../../real", folder.path().join("in/c/1")).unwrap();
    // There a symbolic link takes a privilege.
    #[cfg(windows)]
    fs::hard_link(folder.path().join("real"), folder.path().join("in/c/1")).unwrap();
    let source = array_in(&folder.path().join("in"));
    for links in [false, true] {
        let target = folder.path().join(links.to_string());
        adopt(&like(&source, &[8], &source.notes, None), &source, &target, links);
        assert_eq!(items_of(&target, |it| it).unwrap(), [9, 9, 9, 9, 3, 4, 9, 9]);
        assert_eq!(inode(&target.join("c/2")) == inode(&folder.path().join("real")), links);
    }
    // With no fill value, the chunk that the source lacks is written.
    let dimension_names = Some(vec![Some("x".to_owned())]);
    let notes = Notes { version: Some(2), dimension_names, ..source.notes.clone() };
    let target = folder.path().join("null");
    adopt(&like(&source, &[8], &notes, None), &source, &target, true);
    assert_eq!(fs::read(target.join("3")).unwrap(), [9, 9]);
}

#[test]
fn shards_are_adopted() {
    let folder = store(&[("in/.zarray", &version_2("[6]", "[6]", "")), ("in/0", b"abcdef")]);
    let [plain, shards, target] = ["in", "a.zarr", "b"].map(|name| folder.path().join(name));
    let gzip = "gzip".parse().unwrap();
    Conversion::new(plain, &shards).chunks([1]).shards([2]).compress(gzip).run().unwrap();
    let source = array_in(&shards);
    adopt(&like(&source, &[8], &source.notes, None), &source, &target, true);
    assert_eq!(items_of(&target, |it| it).unwrap(), b"\0\0\0\0cdef");
}

#[test]
fn chunks_are_adopted_from_a_zip_archive() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz/seeds/files/three_chunks");
    let (source, folder) = (array_in(&path), tempfile::tempdir().unwrap());
    let target = folder.path().join("out");
    adopt(&like(&source, &[8], &source.notes, None), &source, &target, true);
    assert_eq!(items_of(&target, |it| it).unwrap(), b"\0\0\0\0cdef");
}

#[test]
fn only_files_that_mean_the_same_can_be_adopted() {
    let array = |document: Vec<u8>| {
        let key =
            if document.starts_with(br#"{"zarr_format": 2"#) { ".zarray" } else { "zarr.json" };
        array_in(store(&[(key, &document)]).path())
    };
    let gzip = |more: &str| {
        let changes = format!(r#", "compressor": {{"id": "gzip", "level": 6}}{more}"#);
        array(version_2("[4, 4]", "[2, 2]", &changes))
    };
    let first = gzip("");
    for (source, if_kept, if_asked) in [
        (gzip(r#", "shape": [9, 9], "dimension_separator": "/""#), true, true),
        (gzip(r#", "compressor": {"id": "gzip", "level": 1}"#), true, false),
        (gzip(r#", "compressor": {"id": "zlib", "level": 6}"#), false, false),
        (gzip(r#", "filters": [{"id": "shuffle"}]"#), false, false),
        (gzip(r#", "fill_value": 1"#), false, false),
        (gzip(r#", "dtype": "|i1""#), false, false),
        (gzip(r#", "order": "F""#), false, false),
        (gzip(r#", "chunks": [1, 4]"#), false, false),
    ] {
        let can = |method| like(&first, &[4, 4], &first.notes, method).can_adopt(&source);
        assert_eq!((can(None), can(Some(Method::GZIP))), (if_kept, if_asked));
    }
    let sharded = |location| array(version_3("[2]", "[2]", &sharding("[1]", "", location), ""));
    let first = sharded("start");
    for (location, can) in [("start", true), ("end", false)] {
        assert_eq!(like(&first, &[2], &first.notes, None).can_adopt(&sharded(location)), can);
    }
}

#[test]
fn an_array_that_cannot_be_read_has_an_outline_and_is_copied_with_another() {
    let named = r#", "attributes": {"_FillValue": 3, "a": 1}, "dimension_names": ["x"]"#;
    let folder = store(&[
        ("2/.zgroup", br#"{"zarr_format": 2}"#),
        ("2/old/.zarray", &version_2("[2]", "[2]", r#", "compressor": {"id": "odd"}"#)),
        ("2/old/.zattrs", br#"{"_FillValue": 3, "a": 1, "_ARRAY_DIMENSIONS": ["x"]}"#),
        ("2/old/0", b"chunk"),
        ("3/zarr.json", br#"{"zarr_format": 3, "node_type": "group"}"#),
        ("3/old/zarr.json", &version_3("[2]", "[2]", r#""odd""#, named)),
        ("3/old/c/0", b"chunk"),
    ]);
    for (version, chunk, document) in [("2", "0", ".zarray"), ("3", "c/0", "zarr.json")] {
        let (path, watch) = (folder.path().join(version), &mut Watch::nobody());
        let opened = open(&path);
        let source = opened.container().unwrap();
        assert!(source.array("old").is_err() && source.outline("none").unwrap().is_none());
        let mut outline = source.outline("old").unwrap().unwrap();
        assert_eq!(
            (&outline.shape, &outline.dimension_names),
            (&vec![2], &Some(vec![Some("x".into())]))
        );
        assert_eq!(outline.attributes.unwrap(), r#"{"_FillValue": 3, "a": 1}"#);

        outline.attributes = Some(r#"{"b": 2}"#.into());
        outline.dimension_names = Some(vec![Some("y".into())]);
        let target = path.join("g");
        let new = NewFolder::new(&target, None).unwrap();
        source.copy_array("old", "new", Some(&outline), &new, true, watch).unwrap();
        new.commit(|_| false, watch).unwrap();
        outline.attributes = Some(r#"{"b": 2, "_FillValue": 3}"#.into());
        assert_eq!(source.outline("g/new").unwrap().unwrap(), outline);
        assert_eq!(inode(&path.join("old").join(chunk)), inode(&target.join("new").join(chunk)));
        let codec = if version == "2" { "compressor" } else { "codecs" };
        assert!(value_in(&target.join("new").join(document), &[codec]).contains("odd"));
        assert_eq!(names_in(&target), ["new"]);
    }
}

#[test]
fn a_held_array_gives_any_selection() {
    let description = Description::new(Format::Raw, "u1".parse().unwrap(), &[3, 5], Order::C, 0);
    let Data::Chunked(_, source) = Array::held(description.unwrap(), (0..15).collect()).data else {
        panic!("it is read by boxes");
    };
    let rows = AxisNeed { ranges: vec![0..1, 2..3], step: 1 };
    let columns = AxisNeed { ranges: vec![0..3, 4..5], step: 2 };
    let mut items = [0; 6];
    source.read(&[rows, columns], &mut items, &mut [], &mut Watch::nobody()).unwrap();
    assert_eq!(items, [0, 2, 4, 10, 12, 14]);
}

#[test]
fn a_held_array_is_the_source_of_a_task() {
    for shape in [&[][..], &[0, 2], &[1500, 1000]] {
        let items = noise(shape.iter().product());
        let description = Description::new(Format::Raw, "u1".parse().unwrap(), shape, Order::C, 0);
        let held = Array::held(description.unwrap(), items.clone());
        let mut task = Task::new(held).unwrap();
        let limits = Limits { memory: 1 << 20, set_aside: 0, threads: 2, rates: Rates::default() };
        task.plan(&Goal::File, Order::C, false, &limits).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let file = Region::temporary(folder.path()).unwrap();
        task.run(Writer::Flat(&file), folder.path(), &mut Watch::nobody()).unwrap();
        assert!(file.bytes(0, items.len()).unwrap() == items);
    }
}
