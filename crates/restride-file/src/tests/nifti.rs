//! NIfTI headers.

use super::{assert_says, gzipped, items_in};
use crate::ErrorKind;
use crate::format::Opener;
use crate::progress::Watch;

/// The int16 from 1 to 6, as 2 x 3 in version 1, with an intercept of 10.
fn scan(slope: f32, start: usize, has_extension: bool) -> Vec<u8> {
    let mut file = vec![0; start];
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &348_i32.to_le_bytes());
    put(40, [2_i16, 2, 3].map(i16::to_le_bytes).as_flattened());
    put(70, &4_i16.to_le_bytes());
    put(108, [start as f32, slope, 10.0].map(f32::to_le_bytes).as_flattened());
    put(344, &[b'n', b'+', b'1', 0, has_extension.into()]);
    file.extend((1..=6_i16).flat_map(i16::to_le_bytes));
    file
}

const IN_C_ORDER: [i16; 6] = [1, 3, 5, 2, 4, 6];

#[test]
fn extensions_and_a_slope_of_nothing_change_no_value() {
    let expected = IN_C_ORDER.map(i16::to_le_bytes).concat();
    for file in [
        scan(0.0, 352, false),
        scan(f32::NAN, 352, false),
        scan(0.0, 384, true),
        scan(0.0, 352, true),
    ] {
        assert_eq!(items_in(&file, |it| it).unwrap(), expected);
        assert_eq!(items_in(&gzipped(&file), |it| it).unwrap(), expected);
    }
}

#[test]
fn a_scaled_file_gives_floats_unless_asked_not_to() {
    let scaled = IN_C_ORDER.map(|value| (f64::from(value) * 0.5 + 10.0).to_ne_bytes()).concat();
    for file in [scan(0.5, 352, false), gzipped(&scan(0.5, 352, false))] {
        assert_eq!(items_in(&file, |it| it).unwrap(), scaled);
        assert_eq!(
            items_in(&file, |it| it.unscaled(true)).unwrap(),
            IN_C_ORDER.map(i16::to_le_bytes).concat()
        );
    }
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let file = scan(0.0, 352, false);
    for length in (0..file.len()).step_by(7) {
        assert_eq!(items_in(&file[..length], |it| it).unwrap_err().kind(), ErrorKind::Format);
    }
    assert_says(
        items_in(&file[..360], |it| it).unwrap_err(),
        ErrorKind::Format,
        &["12 bytes", "truncated"],
    );
}

fn with(mut file: Vec<u8>, fields: &[(usize, &[u8])]) -> Vec<u8> {
    fields.iter().for_each(|(at, bytes)| file[*at..][..bytes.len()].copy_from_slice(bytes));
    file
}

fn opened(file: &[u8]) -> crate::Result<crate::format::Array> {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, file).unwrap();
    let mut opened =
        Opener::new(&std::env::temp_dir()).open(source.path(), &mut Watch::nobody())?;
    Ok(opened.take(None)?.swap_remove(0))
}

#[test]
fn bytes_may_follow_the_items_or_the_gzip_stream() {
    let (file, expected) = (scan(0.0, 352, false), IN_C_ORDER.map(i16::to_le_bytes).concat());
    let padded = gzipped(&[&file[..], &[7; 1000]].concat());
    for packed in [
        padded.clone(),
        [gzipped(&file), b"trailer".to_vec()].concat(),
        [gzipped(&file[..355]), gzipped(&file[355..]), vec![0; 512]].concat(),
    ] {
        assert_eq!(items_in(&packed, |it| it).unwrap(), expected);
    }
    let crc = padded.len() - 8;
    let damaged = with(padded.clone(), &[(crc, &[!padded[crc]])]);
    assert_says(items_in(&damaged, |it| it).unwrap_err(), ErrorKind::Format, &["damaged"]);
}

#[test]
fn freesurfers_long_vectors_have_nibabels_shape() {
    let file = [scan(0.0, 352, false), vec![0; 2 * 163_842]].concat();
    let shape = |sizes: [i16; 4], long_size: i32| {
        let sizes = sizes.map(i16::to_le_bytes);
        let file =
            with(file.clone(), &[(40, sizes.as_flattened()), (144, &long_size.to_le_bytes())]);
        opened(&file).map(|array| array.description.shape().to_vec())
    };
    assert_eq!(shape([3, -1, 1, 1], 40_000).unwrap(), [40_000, 1, 1]);
    assert_eq!(shape([3, 27307, 1, 6], 0).unwrap(), [163_842, 1, 1]);
    assert_says(shape([3, -1, 1, 1], 0).unwrap_err(), ErrorKind::Format, &["glmin"]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn floats_of_128_bits_are_not_taken_for_those_of_80() {
    for datatype in [1536_i16, 2048] {
        let file = with(scan(0.0, 352, false), &[(70, &datatype.to_le_bytes())]);
        assert_says(items_in(&file, |it| it).unwrap_err(), ErrorKind::ItemType, &["128 bits"]);
    }
}

#[test]
fn the_affine_is_the_sform_or_the_qform_or_centres_the_scan() {
    let floats = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|it| it.to_le_bytes()));
    let sform = [[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0], [9.0, 10.0, 11.0, 12.0]];
    let (spacing, qform) =
        (floats(&[-1.0, 2.0, 3.0, 4.0]), floats(&[0.5, 0.5, 0.5, 7.0, 8.0, 9.0]));
    let rows = floats(sform.as_flattened());
    let file = with(scan(0.0, 352, false), &[(76, &spacing), (256, &qform), (280, &rows)]);
    for (codes, expected) in [
        ([1, 0, 2, 0], sform),
        ([1, 0, 0, 0], [[0.0, 0.0, -4.0, 7.0], [2.0, 0.0, 0.0, 8.0], [0.0, 3.0, 0.0, 9.0]]),
        ([0; 4], [[-2.0, 0.0, 0.0, 1.0], [0.0, 3.0, 0.0, -3.0], [0.0, 0.0, 1.0, 0.0]]),
    ] {
        let affine = opened(&with(file.clone(), &[(252, &codes)])).unwrap().notes.attributes;
        let rows =
            crate::json::Json::parse(affine.as_ref().unwrap().as_bytes()).unwrap().get("affine");
        let entries = rows.unwrap().items().unwrap().take(3).flat_map(|row| row.items().unwrap());
        let entries = Vec::from_iter(entries.map(|it| it.text().parse::<f32>().unwrap()));
        assert_eq!(entries, expected.as_flattened());
    }
}
