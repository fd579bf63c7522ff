//! Values as text.

use super::{dictionary, npy_file};
use crate::{ErrorKind, Inspection, RawFormat, Result};

fn shown(descr: &str, shape: &str, data: &[u8]) -> Result<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, npy_file(1, &dictionary(descr, shape), data)).unwrap();
    Inspection::new(&file).show(vec![])
}

#[test]
fn each_kind_of_item_is_readable() {
    for (descr, data, text) in [
        ("'|b1'", &[7][..], "True"),
        ("'>i2'", &[0xff, 0xfe], "-2"),
        ("'<u8'", &[0xff; 8], "18446744073709551615"),
        ("'<f2'", &[0x66, 0x2e], "0.1"),
        ("'>f4'", &f32::NEG_INFINITY.to_be_bytes(), "-inf"),
        ("'<c8'", &[1.5_f32.to_le_bytes(), (-2_f32).to_le_bytes()].concat(), "1.5-2.0j"),
        ("'<M8[D]'", &11_016_i64.to_le_bytes(), "2000-02-29"),
        ("'<M8[ms]'", &(-1_i64).to_le_bytes(), "1969-12-31T23:59:59.999"),
        ("'<m8[25s]'", &2_i64.to_le_bytes(), "50s"),
        ("'|S3'", b"\x1ba\0", "b'\\x1ba'"),
        ("'<U2'", b"\xbb\x03\0\0\x1b\0\0\0", "'λ\\u{1b}'"),
        ("[('a', '|u1'), ('', '|V1'), ('b', '|i1', (2,))]", &[1, 2, 3, 255], "(1, [3, -1])"),
    ] {
        assert_eq!(shown(descr, "()", data).unwrap(), text);
    }
    assert_eq!(shown("'|u1'", "(0, 3)", &[]).unwrap(), "[]");
}

#[test]
fn more_than_a_thousand_items_are_abridged() {
    let data: Vec<_> = (0..1001_u16).flat_map(u16::to_le_bytes).collect();
    assert_eq!(shown("'<u2'", "(1001,)", &data).unwrap(), "[   0    1    2 ...  998  999 1000]");
    assert_eq!(shown("'<u2'", "(1000,)", &data).unwrap().matches(char::is_numeric).count(), 2890);
}

#[test]
fn a_huge_file_is_shown_without_reading_it_all() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    let raw = RawFormat::new("uint8".parse().unwrap(), [1 << 20, -1]);
    let rows = ["[0 0 0 ... 0 0 0]"; 3].join("\n ");
    assert_eq!(
        Inspection::new(&file).raw(raw).show(vec![]).unwrap(),
        format!("[{rows}\n ...\n {rows}]")
    );
}

#[test]
fn too_many_short_axes_are_refused() {
    let shape = format!("({})", "2,".repeat(40));
    assert_eq!(shown("'|V0'", &shape, &[]).unwrap_err().kind(), ErrorKind::Limit);
}
