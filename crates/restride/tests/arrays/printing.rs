//! The printed forms of layouts and views.

use restride::{Array, Layout, Result, View};

#[test]
fn a_layout_is_four_lines() -> Result<()> {
    let table = Layout::c_order([2, 3])?;
    assert_eq!(format!("{table}"), "axes = 2\nbase = 0\nstep = +3 +1\nsize = 2 3\n");
    let flipped = Layout::c_order([2, 3, 5])?.flip(1)?;
    assert_eq!(
        format!("{flipped:4}"),
        "axes = 3\nbase = 10\nstep =  +15   -5   +1\nsize =    2    3    5\n"
    );
    let replicated = Layout::c_order([4, 1, 1, 1])?.replicate(1, 3)?;
    assert_eq!(format!("{replicated:2}"), "axes = 2\nbase = 0\nstep = +1  0\nsize =  4  3\n");
    assert_eq!(Layout::c_order([1, 1])?.to_string(), "axes = 0\nbase = 0\nstep =\nsize =\n");
    let empty = Layout::c_order([1, 0, 1])?;
    assert_eq!(empty.to_string(), "axes = 2\nbase = 0\nstep = 0 0\nsize = 1 0\n");
    Ok(())
}

#[test]
fn items_are_nested_lists() -> Result<()> {
    assert_eq!(View::new(&[7], [])?.to_string(), "7");
    assert_eq!(Array::filled([1 << 40, 0], 0)?.to_string(), "[]");
    assert_eq!(format!("{:4.1}", View::new(&[0.25, 10.0], [2])?), "[ 0.2, 10.0]");
    assert_eq!(format!("{:?}", View::new(&["a", "b"], [2])?.flip(0)?), r#"["b", "a"]"#);
    let cube = Array::from_vec((0..8).collect(), [2, 2, 2])?;
    assert_eq!(cube.to_string(), "[[[0, 1],\n  [2, 3]],\n\n [[4, 5],\n  [6, 7]]]");
    Ok(())
}

#[test]
fn long_axes_are_abridged() -> Result<()> {
    let long = Array::from_vec((0..1001).collect(), [1001])?;
    assert_eq!(long.to_string(), "[0, 1, 2, ..., 998, 999, 1000]");
    assert_eq!(format!("{long:#}").split(", ").count(), 1001);
    assert_eq!(long.view().crop(0, 0, 1000)?.to_string().split(", ").count(), 1000);
    let tall = View::new(&[1, 2], [2])?.broadcast([1 << 60, 2])?;
    assert_eq!(
        tall.to_string(),
        "[[1, 2],\n [1, 2],\n [1, 2],\n ...,\n [1, 2],\n [1, 2],\n [1, 2]]"
    );
    Ok(())
}
