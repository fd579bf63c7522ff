use std::fs;
use std::io::Read;
use std::path::Path;

use restride::Operation;

use crate::format::samples::{count_refused_mutants, names, open, read_all, sample, scratch};
use crate::{Conversion, ErrorKind, Format, Inspection, Result, Setting};

const SAMPLES: [&str; 3] = ["cells.ome.tif", "stack.tif", "map.tif"];
const WIDTH: u16 = 256;
const HEIGHT: u16 = 257;
const BITS: u16 = 258;
const COMPRESSION: u16 = 259;

/// The tags of a page, its description, and its only strip.
type Page<'a> = (&'a [(u16, u32)], &'a str, &'a [u8]);

/// A little-endian file in which each directory comes before its strip.
fn tiff(pages: &[Page<'_>]) -> Vec<u8> {
    let mut bytes = b"II*\0\x08\0\0\0".to_vec();
    for (nth, &(tags, description, strip)) in pages.iter().enumerate() {
        let text = format!("{description}\0\0\0\0\0");
        let start = (bytes.len() + 6 + 12 * (tags.len() + 3)) as u32;
        let (offset, count) = (start + text.len() as u32, strip.len() as u32);
        let entries = tags.iter().map(|&(tag, value)| (tag, 4_u16, 1, value));
        let own = [(270, 2, text.len() as u32, start), (273, 4, 1, offset), (279, 4, 1, count)];
        bytes.extend((tags.len() as u16 + 3).to_le_bytes());
        for (tag, kind, count, value) in entries.chain(own) {
            bytes.extend([tag, kind].map(u16::to_le_bytes).concat());
            bytes.extend([count, value].map(u32::to_le_bytes).concat());
        }
        bytes.extend(if nth + 1 < pages.len() { offset + count } else { 0 }.to_le_bytes());
        bytes.extend([text.as_bytes(), strip].concat());
    }
    bytes
}

fn stored_items(path: &Path) -> Result<Vec<u8>> {
    let folder = scratch();
    let target = folder.path().join("items.raw");
    Conversion::new(path, &target).unscaled(true).memory(1 << 20).threads(1).run()?;
    Ok(fs::read(target).unwrap())
}

fn with_file<T>(bytes: &[u8], look: impl FnOnce(&Path) -> T) -> T {
    let folder = scratch();
    let path = folder.path().join("image.tif");
    fs::write(&path, bytes).unwrap();
    look(&path)
}

fn items(pages: &[Page<'_>]) -> Result<Vec<u8>> {
    with_file(&tiff(pages), stored_items)
}

fn assert_refused(pages: &[Page<'_>], words: &str) {
    let error = items(pages).unwrap_err();
    assert!(error.message().contains(words), "{error}");
}

fn grey(width: u32, height: u32) -> [(u16, u32); 3] {
    [(WIDTH, width), (HEIGHT, height), (BITS, 8)]
}

fn ranges(name: &str) -> Vec<String> {
    let described = Inspection::new(sample(name)).describe().unwrap();
    let line = |it: &crate::Description| {
        let ((first, last), units) = (it.range().unwrap(), it.units().unwrap_or("-"));
        format!("{} {first} {last} {units}", it.name().unwrap())
    };
    described.coordinates().iter().map(line).collect()
}

#[test]
fn the_samples_have_their_items_and_dimensions() {
    let heights = (0..480).map(|nth| if nth == 7 { -9999.0 } else { nth as f32 });
    let expected: [(&[&str], Vec<u8>); 3] = [
        (&["c", "z", "y", "x"], (0..288).flat_map(u16::to_le_bytes).collect()),
        (&["t", "c", "y", "x"], (0..288).flat_map(u16::to_be_bytes).collect()),
        (&["y", "x"], heights.flat_map(f32::to_le_bytes).collect()),
    ];
    for (name, (dimensions, items)) in SAMPLES.into_iter().zip(expected) {
        let array = open(&sample(name)).unwrap().take(None).unwrap().remove(0);
        assert_eq!(array.description.format(), Format::Tiff);
        assert_eq!(array.notes.dimension_names, names(dimensions));
        assert_eq!(array.notes.missing, (name == "map.tif").then(|| items[28..32].to_vec()));
        assert_eq!(stored_items(&sample(name)).unwrap(), items);
    }
}

#[test]
fn spacing_channels_and_grids_are_coordinates() {
    assert_eq!(ranges("cells.ome.tif"), ["c DAPI GFP -", "z 0 4 µm", "y 0 2.5 µm", "x 0 1.75 µm"]);
    assert_eq!(ranges("stack.tif"), ["t 0 1.5 s", "c r b -", "y 0 2.5 um", "x 0 1.75 um"]);
    let map = ["y 3999985 3999415 m", "x 500015 500705 m", "spatial_ref 32633 32633 -"];
    assert_eq!(ranges("map.tif"), map);
}

#[test]
fn a_store_is_a_group_only_if_there_are_coordinates() {
    let folder = scratch();
    let listed = |source: &Path, name: &str| {
        let target = folder.path().join(name);
        Conversion::new(source, &target).run().unwrap();
        let mut names = open(&target).unwrap().names().unwrap();
        names.sort();
        names
    };
    assert_eq!(listed(&sample("map.tif"), "map.zarr"), ["image", "spatial_ref", "x", "y"]);
    let plain = tiff(&[(&grey(2, 1), "", b"ab")]);
    assert!(with_file(&plain, |path| listed(path, "plain.zarr")).is_empty());
}

#[test]
fn more_files_are_stacked_than_are_kept_open() {
    for name in SAMPLES {
        let folder = scratch();
        let target = folder.path().join("all.raw");
        Conversion::stack(vec![sample(name); 12], &target, 0).unscaled(true).run().unwrap();
        assert_eq!(fs::read(target).unwrap(), stored_items(&sample(name)).unwrap().repeat(12));
    }
}

#[test]
fn packbits_and_narrow_samples_are_unpacked() {
    let packbits = [(WIDTH, 3), (HEIGHT, 2), (BITS, 8), (COMPRESSION, 32773)];
    assert_eq!(items(&[(&packbits, "", b"\xfda\x80\x01bc")]).unwrap(), b"aaaabc");
    let read = |bits, more: (u16, u32), strip| {
        items(&[(&[(WIDTH, 3), (HEIGHT, 2), (BITS, bits), more], "", strip)]).unwrap()
    };
    assert_eq!(read(1, (266, 1), &[0b1010_0000, 0b0110_0000]), [1, 0, 1, 0, 1, 1]);
    assert_eq!(read(1, (266, 2), &[0b101, 0b110]), [1, 0, 1, 0, 1, 1]);
    assert_eq!(read(4, (266, 1), &[0x12, 0x30, 0x45, 0x60]), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_strip_larger_than_the_budget_is_read() {
    let expected = Vec::from_iter((0..2_000_000_u32).map(|nth| (nth % 251) as u8));
    let mut strip = Vec::new();
    let level = flate2::Compression::fast();
    flate2::bufread::ZlibEncoder::new(&expected[..], level).read_to_end(&mut strip).unwrap();
    let tags = [(WIDTH, 1000), (HEIGHT, 2000), (BITS, 8), (COMPRESSION, 8)];
    assert!(items(&[(&tags, "", &strip)]).unwrap() == expected);
    let plain: Page<'_> = (&tags[..3], "", &expected);
    assert!(items(&[plain, plain]).unwrap() == expected.repeat(2));
    *strip.last_mut().unwrap() ^= 1;
    assert_refused(&[(&tags, "", &strip)], "strip 0 of page 0");
}

#[test]
fn pages_of_one_form_are_a_series() {
    let (large, other) = (grey(4, 2), grey(3, 1));
    let thumbnail = [(WIDTH, 1), (HEIGHT, 1), (BITS, 8), (254, 1)];
    let pages: [Page<'_>; 4] = [
        (&large, "", b"abcdefgh"),
        (&thumbnail, "", b"t"),
        (&large, "", b"ijklmnop"),
        (&other, "", b"xyz"),
    ];
    assert_eq!(items(&pages[..3]).unwrap(), b"abcdefghijklmnop");
    let listed = with_file(&tiff(&pages), |path| Inspection::new(path).arrays().unwrap());
    let shapes = listed.into_iter().map(|(name, it)| (name.unwrap(), it.unwrap().shape().to_vec()));
    assert!(shapes.eq([("series_0".into(), vec![2, 2, 4]), ("series_1".into(), vec![1, 3])]));
    let pyramid = tiff(&[pages[0], (&grey(2, 1), "", b"ac")]);
    assert_eq!(with_file(&pyramid, |path| Inspection::new(path).arrays().unwrap()).len(), 2);
}

#[test]
fn an_imagej_stack_that_is_cut_short_is_not_taken_for_one_page() {
    let (tags, description) = (grey(4, 4), "ImageJ=1.54\nimages=3\nslices=3\n");
    let mut bytes = tiff(&[(&tags, description, &[7; 16])]);
    let described = with_file(&bytes, |path| Inspection::new(path).describe().unwrap());
    assert!(described.warnings()[0].contains("does not fit"));
    bytes.extend([8; 20]);
    assert!(with_file(&bytes, stored_items).unwrap_err().message().contains("truncated"));
    bytes.extend([8; 12]);
    assert_eq!(with_file(&bytes, stored_items).unwrap(), [[7; 16], [8; 16], [8; 16]].concat());
}

#[test]
fn ome_says_which_page_is_which_plane() {
    let ome = |runs: &str| {
        let pixels = r#"DimensionOrder="XYZCT" SizeX="1" SizeY="1" SizeZ="3" SizeC="1" SizeT="1""#;
        format!(r#"<OME UUID="here"><Image><Pixels {pixels}>{runs}</Pixels></Image></OME>"#)
    };
    let tags = grey(1, 1);
    let read = |runs: &str| items(&[(&tags, &ome(runs), b"a"), (&tags, "", b"b")]);
    let reversed =
        r#"<TiffData IFD="1"><UUID>here</UUID></TiffData><TiffData IFD="0" FirstZ="2"/>"#;
    assert_eq!(read(reversed).unwrap(), b"b\0a");
    for (runs, words) in [
        (r#"<TiffData><UUID FileName="b.ome.tif">there</UUID></TiffData>"#, "b.ome.tif"),
        (r#"<TiffData PlaneCount="3"/>"#, "names page 2"),
        (r#"<TiffData FirstZ="3"/>"#, "lies outside"),
        ("<TiffData>", "malformed"),
        (&"<a>".repeat(100_000), "malformed"),
    ] {
        let error = read(runs).unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn a_description_that_another_program_has_left_behind_is_ignored_only_when_asked() {
    let pixels = r#"DimensionOrder="XYZCT" SizeX="9" SizeY="9" SizeZ="3" SizeC="1" SizeT="1""#;
    let ome = format!("<OME><Image><Pixels {pixels}><TiffData/></Pixels></Image></OME>");
    for description in [&*ome, r#"{"shape": [3, 9, 9]}"#] {
        let bytes = tiff(&[(&grey(2, 1), description, b"ab")]);
        let described = with_file(&bytes, |path| Inspection::new(path).describe().unwrap());
        assert_eq!(described.shape(), [1, 2]);
        assert!(described.warnings()[0].contains("does not fit"));
        assert_needs_ignore_rest(&bytes, "does not fit", b"ab");
    }
}

fn assert_needs_ignore_rest(bytes: &[u8], words: &str, items: &[u8]) {
    with_file(bytes, |path| {
        let conversion = Conversion::new(path, path.with_extension("raw"));
        let error = conversion.explain().unwrap_err();
        assert!(error.message().contains(words), "{error}");
        assert_eq!(error.hints()[0].setting(), Setting::IgnoreRest);
        conversion.ignore_rest(true).run().unwrap();
        assert_eq!(fs::read(path.with_extension("raw")).unwrap(), items);
    });
}

#[test]
fn a_page_that_ome_does_not_list_is_left_out_only_when_asked() {
    let pixels = r#"DimensionOrder="XYZCT" SizeX="1" SizeY="1" SizeZ="1" SizeC="1" SizeT="1""#;
    let ome = format!("<OME><Image><Pixels {pixels}><TiffData/></Pixels></Image></OME>");
    let bytes = tiff(&[(&grey(1, 1), &ome, b"a"), (&grey(1, 1), "", b"b")]);
    assert_needs_ignore_rest(&bytes, "does not list", b"a");
}

#[test]
fn a_plane_that_is_not_stored_is_a_gap_or_is_refused() {
    let pixels = r#"DimensionOrder="XYZCT" SizeX="1" SizeY="1" SizeZ="1" SizeC="1" SizeT="2""#;
    let ome = format!("<OME><Image><Pixels {pixels}><TiffData/></Pixels></Image></OME>");
    with_file(&tiff(&[(&grey(1, 1), &ome, b"a")]), |path| {
        let target = path.with_extension("raw");
        let error = Conversion::new(path, &target).run().unwrap_err();
        assert!(error.message().contains("lacks 1 of its 2 planes") && !target.exists(), "{error}");
        assert_eq!(error.hints()[0].value(), Some("t=:1"));
        let first = Operation::Slice(vec![(0..1).into()]);
        Conversion::new(path, &target).then(first).run().unwrap();
        assert_eq!(fs::read(target).unwrap(), b"a");
    });
    let floats = [(WIDTH, 1), (HEIGHT, 1), (BITS, 32), (339, 3)];
    let items = items(&[(&floats, &ome, &1.5_f32.to_le_bytes())]).unwrap();
    let items = Vec::from_iter(items.as_chunks().0.iter().copied().map(f32::from_le_bytes));
    assert!(items[0] == 1.5 && items[1].is_nan());
}

#[test]
fn what_is_not_supported_is_named() {
    let with = |more| [(WIDTH, 1), (HEIGHT, 1), (BITS, 8), more];
    assert_refused(&[(&with((COMPRESSION, 7)), "", b"a")], "JPEG");
    assert_refused(&[(&with((339, 3)), "", b"a")], "float samples of 8 bits");
    assert_refused(&[(&with((317, 2)), "", b"a")], "predictor");
}

#[test]
fn a_refusal_names_a_budget_for_all_the_pages() {
    let tags = grey(1, 1);
    with_file(&tiff(&vec![(&tags[..], "", &b"a"[..]); 100_000]), |path| {
        let explain =
            |memory| Conversion::new(path, path.with_extension("raw")).memory(memory).explain();
        let error = explain(1 << 20).unwrap_err();
        let enough: u64 = error.hints()[0].value().unwrap().trim_end_matches('M').parse().unwrap();
        assert!(explain(enough << 20).is_ok(), "{error}");
    });
}

#[test]
fn loops_and_absurd_sizes_are_refused() {
    let mut bytes = tiff(&[(&grey(1, 1), "", b"a")]);
    bytes[8 + 2 + 6 * 12] = 8;
    assert!(with_file(&bytes, stored_items).unwrap_err().message().contains("loop"));
    let huge = [(WIDTH, 1 << 30), (HEIGHT, 1 << 30), (BITS, 8), (COMPRESSION, 5)];
    assert_refused(&[(&huge, "", b"a")], "too short");
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let whole = fs::read(sample("map.tif")).unwrap();
    for length in (4..whole.len() - 8).step_by(7) {
        let error = with_file(&whole[..length], read_all).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Format, "{error}");
        assert!(error.message().contains("byte"), "{error}");
    }
}

#[test]
fn damaged_files_are_errors() {
    for name in SAMPLES {
        assert!(count_refused_mutants(name, 1000) > 100);
    }
}
