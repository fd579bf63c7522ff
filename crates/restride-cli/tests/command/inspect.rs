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

#[test]
fn info_gives_the_grid_of_a_scan() {
    let folder = Folder::new();
    folder.write_npy("volume.npy", "'|u1'", "(2, 3, 4)", &[0; 24]);
    folder.output("restride convert volume.npy a.nii --dims z,y,x --spacing z=3mm,y=2mm,x=1mm");
    for (letters, steps) in [("RAS", [1.0, 2.0, 3.0]), ("ILP", [3.0, 1.0, 2.0])] {
        for name in ["b.nii", "b.zarr"] {
            folder.output(&format!("restride convert a.nii {name} --orient {letters} --overwrite"));
            let printed = folder.output(&format!("restride info {name} --json"));
            let found: Value = serde_json::from_str(&printed).unwrap();
            let [x, y, z] = steps.map(|step| json!([step, "millimeter"]));
            assert_eq!(found["spacing"], json!({"x": x, "y": y, "z": z}));
            assert_eq!(found["orientation"], letters);
        }
    }
}

#[test]
fn a_level_has_the_axes_of_its_image_in_either_version() {
    let folder = Folder::new();
    let cells = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/cells.ome.tif");
    let plane = folder.output(&format!("restride show '{cells}' --slice 1,2"));
    for version in [2, 3] {
        let options = format!("--pyramid --chunks y=4,x=4 --zarr-version {version} --overwrite");
        folder.output(&format!("restride convert '{cells}' a.ome.zarr {options}"));
        let coarse = folder.output("restride info a.ome.zarr --array 1");
        assert!(coarse.contains("c from DAPI to GFP"), "{coarse}");
        assert!(coarse.contains("z=2 micrometer, y=1 micrometer, x=0.5 micrometer"), "{coarse}");
        assert_eq!(folder.output("restride show a.ome.zarr --array 0 --slice c=1,z=2"), plane);
        folder.output("restride convert a.ome.zarr plane.npy --array 0 --select c=GFP,z=4");
        assert_eq!(folder.output("restride show plane.npy"), plane);
    }
}
