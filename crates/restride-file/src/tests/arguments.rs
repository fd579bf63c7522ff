//! Arguments as people type them.

use restride::Slice;

use crate::{ItemType, parse};

#[test]
fn a_list_has_many_spellings() {
    for text in [
        "100,200",
        "100x200",
        "100X200",
        "100 x 200",
        "100×200",
        "(100, 200)",
        "[100, 200]",
        "100 200",
        "(100,200,)",
        " 100, 200\r\n",
        "100,\u{a0}200",
        "+100,2_00",
    ] {
        assert_eq!(parse::integers(text).unwrap(), [100, 200], "{text:?}");
    }
    assert_eq!(parse::integers("\u{2212}1,2").unwrap(), [-1, 2]);
    assert_eq!(parse::integers("()").unwrap(), []);
}

#[test]
fn a_bad_list_names_its_fault() {
    for (text, cause) in [
        ("", "empty"),
        ("1,,2", "missing"),
        ("100x", "missing"),
        ("1.5,2", "`1.5` is not a whole number"),
        ("1,024", "thousands"),
        ("1 024", "thousands"),
        ("(1,2", "`(1` is not"),
        ("99999999999999999999", "overflows"),
    ] {
        let error = parse::integers(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text:?}: {error}");
    }
}

#[test]
fn slices_are_python_subscripts() {
    let last_three = Slice::Range { start: Some(-3), stop: None, step: 1 };
    for text in ["-3:,::2,...,-1", "[-3:, ::2, ..., -1]", " -3 : None , : : 2 , … , -1 ,"] {
        let expected = [last_three, Slice::every(2), Slice::Ellipsis, Slice::Index(-1)];
        assert_eq!(parse::slices(text).unwrap(), expected, "{text}");
    }
    assert!(["1:2:3:4", "1,,2", "10-20", "a:"].iter().all(|text| parse::slices(text).is_err()));
}

#[test]
fn byte_counts_take_units() {
    for text in ["256M", "256m", "256MiB", "256 MiB", "0.25G", "268435456", "0x10000000"] {
        assert_eq!(parse::bytes(text).unwrap(), 256 << 20, "{text}");
    }
    for text in ["", "-1", "M", "1,5G", "lots", "416.5", "1.000", "99999999999999999999"] {
        assert!(parse::bytes(text).is_err(), "{text}");
    }
}

#[test]
fn item_types_are_written_as_numpy_reads_them() {
    for (text, code) in [
        ("<uint16", "<u2"),
        ("<UInt16", "<u2"),
        (" <u16 ", "<u2"),
        ("'>u2'", ">u2"),
        ("np.uint8", "|u1"),
        ("<f32", "<f4"),
        ("<u8", "<u8"),
        ("<U16", "<U16"),
        ("<datetime64[ns]", "<M8[ns]"),
    ] {
        assert_eq!(text.parse::<ItemType>().unwrap().literal(), format!("'{code}'"), "{text}");
    }
    assert_eq!("uint16".parse::<ItemType>().unwrap(), "u2".parse().unwrap());
    for text in ["[('a', 'f32')]", "('<f4', (3,))", "uint12", "u3", ""] {
        assert!(text.parse::<ItemType>().is_err(), "{text}");
    }
}

#[test]
fn an_ambiguous_item_type_is_refused_with_both_spellings() {
    for (text, spellings) in [
        ("u8", ["uint8", "uint64"]),
        ("'i8'", ["int8", "int64"]),
        ("f16", ["float16", "float128"]),
        ("float", ["float32", "float64"]),
    ] {
        let error = text.parse::<ItemType>().unwrap_err().to_string();
        assert!(spellings.iter().all(|spelling| error.contains(spelling)), "{error}");
    }
}
