//! `info` and `show`.

use serde_json::{Value, json};

use crate::Folder;

#[test]
fn info_as_json_describes_files_and_pipes() {
    let folder = Folder::new();
    let expected = json!({
        "format": "raw", "shape": [1, 2], "dtype": ">u2", "item_size": 2, "order": "F",
        "offset": 2, "data_bytes": 4,
    });
    for command in ["restride info in.raw", "cat in.raw | restride info -"] {
        let options = "--json --dtype '>u2' --shape 1,-1 --offset 2 --input-order f";
        let printed = folder.output(&format!("{command} {options}"));
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), expected);
    }
}

#[test]
fn show_takes_a_slice() {
    let folder = Folder::new();
    assert_eq!(folder.output("restride show in.npy"), "[[ 97  98  99]\n [100 101 102]]\n");
    assert_eq!(folder.output("cat in.npy | restride show - --slice -1,::2"), "[100 102]\n");
}

#[test]
fn text_from_a_header_is_escaped() {
    let folder = Folder::new();
    folder.write_npy("field.npy", "[('\x1b[2J\x07', '|u1')]", "(1,)", b"a");
    folder.write_npy("type.npy", "'\x1b[2J\x07'", "(1,)", b"a");
    for command in [
        "info field.npy",
        "info field.npy --json",
        "convert field.npy out.npy --explain",
        "info type.npy 2>&1 || true",
    ] {
        let printed = folder.output(&format!("restride {command}"));
        assert!(printed.contains("\\u{1b}[2J") && !printed.contains(['\x1b', '\x07']), "{printed}");
    }
}
