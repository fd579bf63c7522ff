//! Results whose numbers readers would decode in another way than the sources'.

use restride::{Astype, Number};

use super::zarr::{BYTES, store, version_3};
use crate::{Conversion, Operation};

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
