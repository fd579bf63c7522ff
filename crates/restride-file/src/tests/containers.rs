//! safetensors and `.npz` files.

use std::fs;

use restride::{Astype, Number};

use super::{
    assert_says, dictionary, gzipped, items_in, items_of, names_in, noise, npy_file,
    with_tiny_budget,
};
use crate::{Conversion, ErrorKind, Inspection, Operation};

fn tensor(name: &str, dtype: &str, shape: &str, start: usize, end: usize) -> String {
    format!(r#""{name}":{{"dtype":"{dtype}","shape":{shape},"data_offsets":[{start},{end}]}}"#)
}

/// The data starts at byte `start`, or as soon as it can.
fn safetensors(entries: &[String], start: usize, data: &[u8]) -> Vec<u8> {
    let header = format!("{:1$}", format!("{{{}}}", entries.join(",")), start.saturating_sub(8));
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

fn model() -> Vec<u8> {
    let metadata = r#""__metadata__":{"format":"pt"}"#.to_owned();
    let entries = [tensor("a", "U8", "[]", 0, 1), tensor("b.weight", "F32", "[1]", 1, 5), metadata];
    safetensors(&entries, 0, &[&[7][..], &1.5_f32.to_le_bytes()].concat())
}

#[test]
fn tensors_may_lie_anywhere_and_be_empty() {
    let entries = [tensor("a", "U8", "[]", 0, 1), tensor("b", "F32", "[1]", 1, 5)];
    let file = safetensors(&entries, 130, b"xabcd");
    assert_eq!(file.len(), 135);
    assert_eq!(items_in(&file, |it| it.array("a")).unwrap(), b"x");
    assert_eq!(items_in(&file, |it| it.array("b")).unwrap(), b"abcd");
    let file = safetensors(&[entries[0].clone(), tensor("none", "I16", "[0,3]", 0, 0)], 0, b"x");
    assert_eq!(
        items_in(&file, |it| it.array("none").then(Operation::Permute(vec![1, 0]))).unwrap(),
        b""
    );
}

#[test]
fn a_file_of_no_tensors_says_so() {
    let asks: [fn(Conversion) -> Conversion; 3] = [|it| it, |it| it.array("a"), |it| it.each("*")];
    for ask in asks {
        let error = items_in(&safetensors(&[], 0, b""), ask).unwrap_err();
        assert_says(error, ErrorKind::Format, &["valid safetensors file", "no arrays"]);
    }
}

#[test]
fn a_gzip_file_of_several_arrays_is_not_called_damaged() {
    let file = npy_file(1, &dictionary("'|u1'", "(2,)"), b"ab");
    for several in [gzipped(&file.repeat(2)), gzipped(&file).repeat(2)] {
        let error = items_in(&several, |it| it).unwrap_err();
        assert_says(error, ErrorKind::Format, &["several arrays", "zcat"]);
    }
}

#[test]
fn bfloat16_keeps_its_name_through_npy() {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["model", "out.npy"].map(|name| folder.path().join(name));
    fs::write(&source, safetensors(&[tensor("a", "BF16", "[1]", 0, 2)], 0, b"ab")).unwrap();
    Conversion::new(&source, &target).run().unwrap();
    assert_eq!(
        crate::Inspection::new(&target).describe().unwrap().item_type().to_string(),
        "bfloat16"
    );
}

#[test]
fn a_header_that_contradicts_itself_is_refused_with_the_names() {
    let bytes = |name, start, end| tensor(name, "U8", &format!("[{}]", end - start), start, end);
    for (entries, words) in [
        ([bytes("a", 0, 4), bytes("b", 0, 4)], &["`a` and `b` overlap"][..]),
        ([bytes("a", 0, 2), bytes("\\u0061", 2, 4)], &["`a` appears twice"]),
        ([bytes("a", 0, 1), bytes("b", 2, 4)], &["gap", "`b`"]),
        ([bytes("a", 0, 2), bytes("b", 2, 9)], &["9 bytes", "truncated"]),
        ([tensor("a", "F32", "[2]", 0, 2), bytes("b", 2, 4)], &["`a`", "needs 8 bytes"]),
    ] {
        let error = items_in(&safetensors(&entries, 0, b"abcd"), |it| it.array("a")).unwrap_err();
        assert_says(error, ErrorKind::Format, words);
    }
    let long = items_in(b"\xff\xff\xff\xff\0\0\0\0{}", |it| it).unwrap_err();
    assert_says(long, ErrorKind::Limit, &["4294967295"]);
}

#[test]
fn a_model_is_narrowed_in_place_with_its_widest_type_first() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    fs::write(&path, model()).unwrap();
    let narrowing =
        Conversion::new(&path, &path).then(Operation::Astype(Astype::new(Number::Bf16)));
    let refusal = narrowing.clone().array("b.weight").run().unwrap_err();
    assert_says(refusal, ErrorKind::Format, &["would lose `a`", "--each", "--overwrite"]);

    assert_eq!(narrowing.run().unwrap().item_type().to_string(), "bfloat16");
    let metadata = r#""__metadata__":{"format":"pt"}"#.to_owned();
    let entries =
        [metadata, tensor("b.weight", "BF16", "[1]", 0, 2), tensor("a", "U8", "[]", 2, 3)];
    assert_eq!(fs::read(&path).unwrap(), safetensors(&entries, 152, &[0xc0, 0x3f, 7]));
    Conversion::new(&path, &path).array("a").overwrite(true).run().unwrap();
    assert_eq!(Inspection::new(&path).arrays().unwrap().len(), 1);
}

#[test]
fn a_models_integers_are_narrowed_only_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["in", "out"].map(|it| folder.path().join(format!("{it}.safetensors")));
    let entries = [tensor("ids", "I32", "[1]", 0, 4), tensor("weight", "F32", "[1]", 4, 8)];
    fs::write(&source, safetensors(&entries, 0, b"abcdefgh")).unwrap();
    let narrow = |globs: &[&str]| {
        let narrowing = Operation::Astype(Astype::new(Number::Bf16));
        let conversion = Conversion::new(&source, &target).then(narrowing);
        globs.iter().copied().fold(conversion, Conversion::each).run()
    };
    for globs in [&["ids"][..], &["i*"], &["*", "ids"]] {
        narrow(globs).unwrap();
        assert_eq!(items_of(&target, |it| it.array("ids")).unwrap().len(), 2);
    }
    for globs in [&["*", "!i*"][..], &[], &["*"], &["!ids", "*"], &["!ids"]] {
        assert!(narrow(globs).unwrap().warnings().is_empty());
        assert_eq!(items_of(&target, |it| it.array("ids")).unwrap(), b"abcd");
        assert_eq!(items_of(&target, |it| it.array("weight")).unwrap(), b"gh");
    }
    assert_says(narrow(&["!idz"]).unwrap_err(), ErrorKind::Format, &["no array matches `idz`"]);
    assert_says(narrow(&["ids", "!i*"]).unwrap_err(), ErrorKind::Format, &["leave no array"]);
}

/// The budgets leave some of the matrices, or all, to be made side by side.
#[test]
fn matrices_of_many_sizes_are_each_transposed() {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["in", "out"].map(|it| folder.path().join(format!("{it}.safetensors")));
    let (mut entries, mut expected, items) = (Vec::new(), Vec::new(), noise(20_000));
    for nth in 10..40 {
        let (rows, columns, start) = (nth % 7 * 9, nth, expected.len());
        let shape = format!("[{rows},{columns}]");
        entries.push(tensor(&format!("m{nth}"), "U8", &shape, start, start + rows * columns));
        expected
            .extend((0..rows * columns).map(|at| items[start + at % rows * columns + at / rows]));
    }
    fs::write(&source, safetensors(&entries, 0, &items[..expected.len()])).unwrap();
    for budget in [600, 3000, 1 << 20] {
        let conversion = Conversion::new(&source, &target).each("*").threads(3).overwrite(true);
        with_tiny_budget(conversion, budget).then(Operation::Permute(vec![1, 0])).run().unwrap();
        assert!(fs::read(&target).unwrap().ends_with(&expected), "{budget}");
    }
}

#[test]
fn every_format_holds_what_every_other_does() {
    let folder = tempfile::tempdir().unwrap();
    let mut source = folder.path().join("model");
    fs::write(&source, model()).unwrap();
    for name in ["1.npz", "2.zarr", "3.safetensors", "4.zarr", "5.npz", "6.safetensors"] {
        let target = folder.path().join(name);
        Conversion::new(&source, &target).each("a").run().unwrap();
        assert_eq!(items_of(&target, |it| it.array("a")).unwrap(), [7]);
        assert_eq!(items_of(&target, |it| it.array("b.weight")).unwrap(), 1.5_f32.to_le_bytes());
        source = target;
    }
}

#[test]
fn a_name_from_a_file_cannot_lead_outside_the_target() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("model");
    let outside = folder.path().join("outside").display().to_string();
    for (name, targets) in [
        ("../outside", &["out.zarr", "out.npz"][..]),
        ("b/../../outside", &["out.zarr", "out.npz"]),
        (&outside, &["out.zarr", "out.npz"]),
        ("", &["out.zarr"]),
        ("zarr.json", &["out.zarr"]),
        ("a/c", &["out.zarr"]),
    ] {
        let entries = [tensor("a", "U8", "[1]", 0, 1), tensor(name, "U8", "[1]", 1, 2)];
        fs::write(&source, safetensors(&entries, 0, b"ab")).unwrap();
        for target in targets {
            let error =
                Conversion::new(&source, folder.path().join(target)).each("*").run().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Format, "{name}: {error}");
            assert_eq!(names_in(folder.path()), ["model"]);
        }
    }
}

/// Our own archives have `ffffffff` for the sizes in each member's header.
#[test]
fn an_archive_is_read_by_its_directory_and_checked() {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["in.npy", "out.npz"].map(|name| folder.path().join(name));
    let items = noise(700_000);
    fs::write(&source, npy_file(1, &dictionary("'|u1'", "(700000,)"), &items)).unwrap();
    for compression in ["none", "gzip:1"] {
        Conversion::new(&source, &target).compress(compression.parse().unwrap()).run().unwrap();
        let mut file = fs::read(&target).unwrap();
        assert_eq!(file[18..26], [0xff; 8]);
        // The long sizes that follow the name are no help either.
        file[43..59].fill(0);
        assert!(items_in(&file, |it| it.array("arr_0")).unwrap() == items);
        assert_says(
            items_in(&file[..file.len() - 30], |it| it).unwrap_err(),
            ErrorKind::Format,
            &["truncated"],
        );
        file[200_000] ^= 1;
        assert_says(
            items_in(&file, |it| it).unwrap_err(),
            ErrorKind::Format,
            &["`arr_0`", "damaged"],
        );
    }
}
