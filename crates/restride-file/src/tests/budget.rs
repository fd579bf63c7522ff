//! Metadata that does not fit the budget.

use std::fs;

use super::{dictionary, npy_file, scratch};
use crate::{Conversion, ErrorKind, Setting, parse};

#[track_caller]
fn assert_names_a_budget_that_does(conversion: Conversion) {
    let refusal = conversion.clone().memory(1 << 20).run().unwrap_err();
    let hint = &refusal.hints()[0];
    assert_eq!((refusal.kind(), hint.setting()), (ErrorKind::Limit, Setting::Memory), "{refusal}");
    conversion.memory(parse::bytes(hint.value().unwrap()).unwrap()).run().unwrap();
}

#[test]
fn many_parts_are_paid_for() {
    let folder = scratch();
    let [one, many, target] = ["one.npy", "many.npy", "out.npy"].map(|it| folder.path().join(it));
    let file = npy_file(1, &dictionary("'|u1'", "(2,)"), b"ab");
    fs::write(&one, &file).unwrap();
    fs::write(&many, file.repeat(4000)).unwrap();
    assert_names_a_budget_that_does(Conversion::stack(vec![&one; 4000], &target, 0));
    assert_names_a_budget_that_does(Conversion::stack([&many], &target, 0));
}

#[test]
fn long_metadata_is_paid_for() {
    let folder = scratch();
    let path = |name: &str| folder.path().join(name);
    let long = format!(r#"{{"history": "{}"}}"#, "x".repeat(3 << 20));
    let header = format!(
        r#"{{"__metadata__": {long}, "a": {{"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}}}}"#
    );
    let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), b"a"].concat();
    fs::write(path("in.safetensors"), file).unwrap();
    assert_names_a_budget_that_does(Conversion::new(path("in.safetensors"), path("a.safetensors")));

    Conversion::new(path("in.safetensors"), path("in.zarr")).zarr_version(2).run().unwrap();
    fs::write(path("in.zarr/.zattrs"), long).unwrap();
    assert_names_a_budget_that_does(Conversion::new(path("in.zarr"), path("out.zarr")));
    assert_names_a_budget_that_does(Conversion::new(path("out.zarr"), path("out.npy")));
}
