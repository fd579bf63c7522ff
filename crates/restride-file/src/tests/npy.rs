//! `.npy` files as other programs write them, and files that only look like them.

use std::fs;

use super::{assert_says, dictionary, gzipped, items_in, names_in, noise, npy_file};
use crate::{Conversion, Description, Error, ErrorKind, Inspection, Operation, RawFormat, Result};

struct Written {
    description: Description,
    header: Vec<u8>,
    data: Vec<u8>,
}

fn convert(file: &[u8], adjust: impl FnOnce(Conversion) -> Conversion) -> Result<Written> {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["no extension", "out.npy"].map(|name| folder.path().join(name));
    fs::write(&source, file).unwrap();
    let description = adjust(Conversion::new(source, &target)).run().inspect_err(|_| {
        assert_eq!(names_in(folder.path()), ["no extension"]);
    })?;
    assert_eq!(Inspection::new(&target).describe().unwrap(), description);
    assert_eq!(description.offset() % 64, 0);
    let mut header = fs::read(target).unwrap();
    let data = header.split_off(description.offset() as usize);
    Ok(Written { description, header, data })
}

fn transposed(file: &[u8]) -> Written {
    convert(file, |conversion| conversion.then(Operation::Permute(vec![1, 0]))).unwrap()
}

fn copied(file: &[u8]) -> Written {
    convert(file, |conversion| conversion).unwrap()
}

fn refusal(file: &[u8]) -> Error {
    convert(file, |conversion| conversion).err().unwrap()
}

fn header_has(written: &Written, text: &str) -> bool {
    String::from_utf8_lossy(&written.header).contains(text)
}

#[test]
fn every_version_is_read_and_the_oldest_that_will_do_is_written() {
    for version in 1..=3 {
        let written = transposed(&npy_file(version, &dictionary("'|u1'", "(2, 3)"), b"abcdef"));
        assert_eq!((written.header[6], &written.data[..]), (1, &b"adbecf"[..]));
    }
    let greek = copied(&npy_file(3, &dictionary("[('λ', '|u1')]", "(1,)"), b"a"));
    assert!(greek.header[6] == 3 && header_has(&greek, "[('λ', '|u1')]"));
    let latin = copied(&npy_file(3, &dictionary("[('é', '|u1')]", "(1,)"), b"a"));
    assert_eq!(latin.header[6], 1);
    assert_eq!(latin.description.item_type().literal(), "[('é', '|u1')]");
    let unknown = refusal(&npy_file(4, &dictionary("'|u1'", "()"), b"a"));
    assert_says(unknown, ErrorKind::Format, &["version 4.0"]);
}

#[test]
fn punctuation_and_python_2_make_no_difference() {
    for header in [
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }",
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2,3,), }",
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3)}",
        "{\"shape\":(2,3),\"fortran_order\":False,\"descr\":\"<u1\"}\r",
        "{u'descr': u'u1',\n\tu'fortran_order': False, u'shape': ( 2 , 3 )}   ",
    ] {
        assert_eq!(transposed(&npy_file(1, header, b"abcdef")).data, b"adbecf", "{header}");
    }
    let one_axis = copied(&npy_file(1, &dictionary("'|u1'", "(3,)"), b"abc"));
    assert!(header_has(&one_axis, "'shape': (3,)"));
}

#[test]
fn fortran_order_is_read() {
    let header = "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3)}";
    assert_eq!(copied(&npy_file(1, header, b"adbecf")).data, b"abcdef");
}

#[test]
fn no_axes_is_one_value_and_no_elements_is_a_header() {
    let scalar = copied(&npy_file(1, &dictionary("'<u2'", "()"), b"ab"));
    assert!(header_has(&scalar, "'shape': ()") && scalar.data == b"ab");
    let empty = transposed(&npy_file(1, &dictionary("'<f8'", "(0, 4)"), b""));
    assert!(header_has(&empty, "'shape': (4, 0)") && empty.data.is_empty());
}

#[test]
fn items_of_any_type_move_whole_and_keep_their_type() {
    for (descr, size) in [
        ("'>u2'", 2),
        ("'<U3'", 12),
        ("'<M8[25s]'", 8),
        ("'|V0'", 0),
        ("[('a','|u1'),('b','<f8')]", 9),
        ("[(('title', 'O'), '<i2', (2, 3)), ('', '|V3'), (\"it's\", [('x', '|S5')], (2,))]", 25),
    ] {
        let data = noise(6 * size);
        let written = transposed(&npy_file(1, &dictionary(descr, "(2, 3)"), &data));
        assert!(header_has(&written, descr), "{descr}");
        assert_eq!(written.data, [0, 3, 1, 4, 2, 5].map(|at| &data[at * size..][..size]).concat());
    }
}

#[test]
fn objects_are_refused_by_name() {
    for descr in ["'|O'", "'|O8'", "[('a', '<f8'), ('b', [('c', '|O')])]"] {
        let error = refusal(&npy_file(1, &dictionary(descr, "(1,)"), &[0; 64]));
        assert_says(error, ErrorKind::ItemType, &["Python objects"]);
    }
}

#[test]
fn data_may_start_anywhere() {
    for start in [80, 82, 320] {
        let header = format!("{:1$}", dictionary("'<u2'", "(2, 2)"), start - 11);
        let file = npy_file(1, &header, b"aabbccdd");
        assert_eq!(file.len(), start + 8);
        assert_eq!(transposed(&file).data, b"aaccbbdd");
    }
}

#[test]
fn a_header_that_lies_is_refused_with_its_numbers() {
    let huge = npy_file(1, &dictionary("'|u1'", "(4294967296, 4294967296)"), b"a");
    assert_says(refusal(&huge), ErrorKind::Limit, &["(4294967296, 4294967296)", "overflows"]);
    let short = npy_file(1, &dictionary("'<f8'", "(1000000, 1000000)"), &[0; 40]);
    assert_says(refusal(&short), ErrorKind::Format, &["8000000000000 bytes", "there are 40"]);
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let file = npy_file(1, &dictionary("'|u1'", "(2, 3)"), b"abcdef");
    for length in 0..file.len() {
        assert_eq!(refusal(&file[..length]).kind(), ErrorKind::Format, "{length}");
    }
}

#[test]
fn a_record_may_have_thousands_of_fields() {
    let fields: Vec<_> = (0..20_000).map(|field| format!("('field {field}', '<f4')")).collect();
    let descr = format!("[{}]", fields.join(", "));
    let written = copied(&npy_file(2, &dictionary(&descr, "(2,)"), &noise(160_000)));
    assert!(written.header[6] == 2 && header_has(&written, &descr));
    assert!(written.data == noise(160_000));
}

#[test]
fn headers_past_the_limits_are_refused() {
    let long = refusal(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{");
    assert_says(long, ErrorKind::Limit, &["4294967295", "4194304"]);
    let nested = |depth| "[('a', ".repeat(depth) + "'|u1'" + &")]".repeat(depth);
    assert_eq!(copied(&npy_file(2, &dictionary(&nested(64), "()"), b"a")).data, b"a");
    for descr in [nested(65), "(".repeat(1_000_000)] {
        let deep = refusal(&npy_file(2, &dictionary(&descr, "()"), b"a"));
        assert_says(deep, ErrorKind::Limit, &["nested", "64"]);
    }
    let axes = npy_file(1, &dictionary("'|u1'", &format!("({})", "1,".repeat(65))), b"a");
    assert_says(refusal(&axes), ErrorKind::Limit, &["axes", "64"]);
}

#[test]
fn an_item_may_fill_the_budget_but_not_pass_it() {
    let file = npy_file(1, &dictionary("'|V1500000'", "(2,)"), &noise(3_000_000));
    let flip = |memory| move |job: Conversion| job.then(Operation::Flip(0)).memory(memory);
    let (first, second) = file[file.len() - 3_000_000..].split_at(1_500_000);
    assert!(convert(&file, flip(1_500_000)).unwrap().data == [second, first].concat());
    let error = convert(&file, flip(1 << 20)).err().unwrap();
    assert_says(error, ErrorKind::Limit, &["1500000", "1048576"]);
}

#[test]
fn other_formats_are_refused_as_what_they_are() {
    for (start, name) in [
        (&b"PK\x03\x04"[..], "zip archive is truncated"),
        (b"II*\0", "holds no image"),
        (b"CDF\x01", "valid netcdf file, but it holds no arrays"),
        (b"\x1f\x8b\x08", "gzip"),
        (b"\x89HDF\r\n\x1a\n", "the superblock"),
        (b"1,2,3\n", "dtype and shape"),
    ] {
        assert_says(refusal(&[start, &[0; 100]].concat()), ErrorKind::Format, &[name]);
    }
    let as_raw =
        |size| move |job: Conversion| job.raw(RawFormat::new("u1".parse().unwrap(), [size]));
    for size in [-1, 100] {
        let error = convert(b"\x1f\x8b\x08 or noise", as_raw(size)).err().unwrap();
        assert_says(error, ErrorKind::Format, &["gzip"]);
    }
    assert_eq!(convert(b"\x1f\x8b\x08 or noise", as_raw(12)).unwrap().data.len(), 12);
}

#[test]
fn every_type_that_numpy_reads_in_a_header_is_read() {
    for (descr, size) in [
        ("'<l'", size_of::<std::ffi::c_long>()),
        ("'intc'", 4),
        ("'ulonglong'", 8),
        ("'complex'", 16),
        ("'c'", 1),
        ("'i4,i4'", 8),
        ("'3u1, (2,2)>f4'", 19),
        ("'bfloat16'", 2),
        ("'<f1'", 1),
        ("[((1, 'a'), '<u2'), (((2.5, 'x,)'), 'b'), '|u1')]", 3),
        ("[('', '|V1'), ('a', '|u1'), ('', '|V2')]", 4),
    ] {
        let written = copied(&npy_file(1, &dictionary(descr, "(2,)"), &noise(2 * size)));
        assert!(header_has(&written, descr) && written.data == noise(2 * size), "{descr}");
    }
}

#[test]
fn a_type_that_numpy_could_not_load_is_refused() {
    for (descr, cause) in [
        ("[('a','u1'),('a','u1')]", "two fields are named `a`"),
        ("[(('b','a'),'u1'),('b','u1')]", "two fields are named `b`"),
        ("[('x',[('a','u1'),('a','u1')])]", "two fields are named `a`"),
        ("[('a','|S0',3)]", "no bytes"),
        ("[('a','<U0',(2,))]", "no bytes"),
    ] {
        assert_says(descr.parse::<crate::ItemType>().unwrap_err(), ErrorKind::ItemType, &[cause]);
        let file = npy_file(1, &dictionary(descr, "(1,)"), &[0; 8]);
        assert_says(refusal(&file), ErrorKind::ItemType, &[cause]);
    }
    assert!("[('a\nb', 'u1')]".parse::<crate::ItemType>().is_err());
}

#[test]
fn a_gzipped_file_is_read_and_checked() {
    let file = npy_file(1, &dictionary("'|u1'", "(2, 3)"), b"abcdef");
    let (start, end) = file.split_at(20);
    for packed in [gzipped(&file), [gzipped(start), gzipped(end)].concat()] {
        assert_eq!(transposed(&packed).data, b"adbecf");
    }
    let mut wrong_sum = gzipped(&file);
    let at = wrong_sum.len() - 6;
    wrong_sum[at] ^= 1;
    let huge = npy_file(1, &dictionary("'|u1'", "(1000000000000,)"), b"abcdef");
    for (packed, cause) in [
        (wrong_sum, "damaged"),
        (gzipped(&file[..file.len() - 1]), "truncated"),
        (gzipped(&[&file[..], &[0; 1 << 20]].concat()), "inflates beyond"),
        (gzipped(&huge), "cannot inflate"),
    ] {
        assert_says(items_in(&packed, |it| it).unwrap_err(), ErrorKind::Format, &[cause]);
    }
}
