//! Results whose numbers readers would decode in another way than the sources'.

use restride::{Astype, Factor, Number};

use super::assert_says;
use super::zarr::{BYTES, dataset, store, value_in, version_2, version_3};
use crate::{Conversion, ErrorKind, Operation, parse};

#[test]
fn the_default_fill_value_never_comes_to_mark_gaps() {
    let array = version_3("[2]", "[2]", BYTES, r#", "dimension_names": ["x"]"#);
    let folder = store(&[("in/zarr.json", &array)]);
    let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
    let add_one = Operation::Astype(Astype::new(Number::U8).bias(1.0));
    Conversion::new(&source, &target).then(add_one).zarr_version(2).run().unwrap();
    let text = std::fs::read_to_string(target.join(".zarray")).unwrap();
    assert!(text.contains(r#""fill_value": null"#), "{text}");
    assert_eq!(super::items_of(&target, |it| it).unwrap(), [1, 1]);
}

/// The array `heat` has the dimensions time, y and x, and 5 marks its gaps. Only x has coordinates.
#[test]
fn a_warning_tells_of_lost_gaps_and_of_coordinates_that_no_longer_fit() {
    let folder = dataset();
    let [source, target] = ["in", "out.zarr"].map(|name| folder.path().join(name));
    let slice = |text| Operation::Slice(parse::slices(text).unwrap());
    let roll =
        |shifts: [isize; 2]| Operation::Roll { shifts: shifts.into(), axes: Some(vec![0, 2]) };
    let mut by_channel = Astype::new(Number::F32);
    by_channel.scale = Some(Factor::Along { axis: 2, values: vec![1.0, 2.0, 3.0] });
    let clamped = Astype::new(Number::U8).scale(100.0).saturate(true);
    for (operation, words) in [
        (Operation::Flip(-1), Some("along `x`")),
        (slice("None,...,::-1"), Some("along `x`")),
        (roll([0, 1]), Some("along `x`")),
        (Operation::Take { indices: vec![0, 2, 1].into(), axis: Some(2) }, Some("along `x`")),
        (Operation::Astype(by_channel), Some("take the gaps for values")),
        (Operation::Astype(clamped), Some("every 255")),
        (Operation::Flip(0), None),
        (roll([1, 0]), None),
        (slice("...,1::-1"), None),
        (Operation::Permute(vec![2, 1, 0]), None),
        (Operation::Astype(Astype::new(Number::I16).scale(0.5)), None),
    ] {
        for version in [2, 3] {
            let conversion = Conversion::new(&source, &target).each("heat").overwrite(true);
            let result = conversion.zarr_version(version).then(operation.clone()).run().unwrap();
            match (result.warnings(), words) {
                ([], None) => {}
                ([warning], Some(words)) if warning.contains(words) => {}
                (warnings, _) => panic!("{operation:?}: {warnings:?}"),
            }
        }
    }
    let all = Conversion::new(&source, &target).each("*").then(Operation::Flip(-1));
    assert!(all.overwrite(true).run().unwrap().warnings().is_empty());
}

#[test]
fn parts_that_are_decoded_differently_are_not_joined() {
    let join = |one: &str, other: &str| {
        let attributes = [one, other].map(|it| format!(r#"{{"_ARRAY_DIMENSIONS": ["t"], {it}}}"#));
        let array = version_2("[1]", "[1]", "");
        let folder = store(&[
            ("a/.zarray", &array),
            ("a/.zattrs", attributes[0].as_bytes()),
            ("b/.zarray", &array),
            ("b/.zattrs", attributes[1].as_bytes()),
        ]);
        let [a, b, target] = ["a", "b", "out.zarr"].map(|name| folder.path().join(name));
        Conversion::concatenate([a, b], &target, 0).run()?;
        crate::Result::Ok(value_in(&target.join(".zattrs"), &["scale_factor"]))
    };
    let error = join(r#""units": "days since 2020""#, r#""units": "days since 2021""#).unwrap_err();
    assert_says(error, ErrorKind::Format, &["units", "2020", "2021"]);
    let error = join(r#""scale_factor": 0.1"#, r#""title": "b""#).unwrap_err();
    assert_says(error, ErrorKind::Format, &["scale_factor is none", "0.1"]);
    let alike = join(
        r#""scale_factor": 0.10, "units": "°C", "title": "a""#,
        r#""units":"\u00b0C","scale_factor":1e-1"#,
    );
    assert_eq!(alike.unwrap(), "0.10");
}
