//! Whatever would be lost is refused.

use crate::Folder;

const WITH_HEADER: &str = "--dtype uint8 --shape 2,2 --offset 2 --flip 0";

/// What a script that must succeed prints on standard error.
fn warnings(folder: &Folder, script: &str) -> String {
    folder.output(&format!("{{ {script}; }} 2>&1 > /dev/null"))
}

#[test]
fn a_source_is_not_replaced_by_a_part_of_itself_under_any_name() {
    let folder = Folder::new();
    folder.output("ln -s in.raw link.raw; mkdir deep; cat in.npy in.npy > two.npy");
    for arguments in [
        &format!("in.raw in.raw {WITH_HEADER}"),
        &format!("in.raw deep/../link.raw {WITH_HEADER}"),
        &format!("- in.raw {WITH_HEADER} < in.raw"),
        &format!("/dev/stdin in.raw {WITH_HEADER} < in.raw"),
        "in.raw in.raw --dtype u1 --shape 4 --ignore-rest",
        "two.npy two.npy --ignore-rest",
    ] {
        folder.assert_fails(
            &format!("restride convert {arguments}"),
            1,
            &["would lose", "--overwrite"],
        );
    }
    let after_a_header = "{ read -n 2; restride convert - in.raw --dtype u1 --shape 4; } < in.raw";
    folder.assert_fails(after_a_header, 1, &["would lose its first 2 bytes"]);
    folder.assert_fails(
        &format!("restride stack in.raw in.raw -o in.raw {WITH_HEADER}"),
        1,
        &["would lose"],
    );

    // Under another hard link, the source lives on.
    folder.output(&format!("ln in.raw hard.raw; restride convert in.raw hard.raw {WITH_HEADER}"));
    assert_eq!(folder.output("cat in.raw hard.raw"), "abcdefefcd");
    folder.output(&format!("restride convert in.raw in.raw {WITH_HEADER} --overwrite"));
    assert_eq!(folder.read("in.raw"), b"efcd");
}

#[test]
fn standard_output_may_not_lead_into_a_source() {
    let folder = Folder::new();
    let convert = "restride convert in.raw - --dtype u1 --shape 6 --flip 0";
    folder.assert_fails(
        &format!("{convert} 1<> in.raw"),
        1,
        &["in.raw", "overwritten while it is read"],
    );
    folder.assert_fails("restride stack in.npy - -o - < in.npy 1<> in.npy", 1, &["overwritten"]);
    assert_eq!(folder.output(&format!("{convert} >> in.raw; cat in.raw")), "abcdeffedcba");
}

#[test]
fn a_file_that_goes_on_after_its_array_is_converted_only_on_request() {
    let folder = Folder::new();
    folder.output("cat in.npy in.npy > two.npy; cat in.npy in.raw > long.npy; gzip -k two.npy");
    for (name, words) in [
        ("two.npy", ["`restride stack`", "--ignore-rest"]),
        ("two.npy.gz", ["`restride stack`", "--ignore-rest"]),
        ("long.npy", ["6 more bytes", "--ignore-rest"]),
    ] {
        folder.assert_fails(&format!("restride convert {name} out.raw"), 1, &words);
        assert_eq!(
            folder.output(&format!("restride convert {name} - --to raw --ignore-rest")),
            "abcdef"
        );
    }
    folder.assert_fails("restride stack in.npy long.npy -o out.raw", 1, &["6 more bytes"]);
    for script in [
        "restride convert - out.raw --explain < two.npy",
        "restride convert - out.raw < <(cat two.npy)",
        "restride convert - out.zarr < <(cat two.npy)",
        "restride convert - - --to raw < <(cat two.npy)",
    ] {
        folder.assert_fails(script, 1, &["`restride stack`", "--ignore-rest"]);
    }
}

#[test]
fn a_type_that_npy_cannot_name_is_not_written_there() {
    let folder = Folder::new();
    for dtype in ["float8_e4m3fn", "float8_e5m2", "'>bfloat16'"] {
        for target in ["out.npy", "out.npz"] {
            let script = format!("restride convert in.raw {target} --dtype {dtype} --shape -1");
            folder.assert_fails(&script, 1, &["would be lost", "--to safetensors"]);
        }
    }
    let kept = "restride convert in.raw out.npy --dtype BF16 --shape -1; restride info out.npy";
    assert!(folder.output(kept).contains("bfloat16"));
}

#[test]
fn arrays_after_the_first_are_warned_of_where_nothing_loses_them() {
    let folder = Folder::new();
    folder.output("cat in.npy in.npy > two.npy");
    for script in [
        "restride info two.npy",
        "restride show two.npy",
        "restride info - --json < <(cat two.npy)",
    ] {
        let warning = warnings(&folder, script);
        assert!(
            warning.starts_with("warning: ") && warning.contains("stack"),
            "{script}: {warning}"
        );
    }
    assert_eq!(warnings(&folder, "cat in.npy | restride convert - out.raw"), "");
}

#[test]
fn input_is_left_after_the_last_byte_used() {
    let folder = Folder::new();
    folder.output("restride convert in.npy - --flip 0 | cat in.npy - in.raw > three");
    let read = "restride convert - a.raw --ignore-rest; restride convert - b.raw --ignore-rest; \
                restride convert - c.raw --dtype u1 --shape 2 --ignore-rest; cat > d.raw";
    for script in [format!("{{ {read}; }} < three"), format!("cat three | {{ {read}; }}")] {
        assert_eq!(warnings(&folder, &script), "");
        assert_eq!(
            folder.output("for f in [a-d].raw; do cat $f; echo; done"),
            "abcdef\ndefabc\nab\ncdef\n"
        );
    }
}

#[test]
fn the_name_of_another_format_is_refused_unless_a_format_is_given() {
    let folder = Folder::new();
    for name in ["b.png", "b.CSV", "b.npy.gz", "b.tiff", "b.h5", "b.zarr.zip"] {
        folder.assert_fails(
            &format!("restride convert in.npy {name}"),
            2,
            &["cannot be written", "--to"],
        );
        folder.output(&format!("restride convert in.npy {name} --to npy"));
        assert!(folder.read(name).starts_with(b"\x93NUMPY"));
        assert_eq!(folder.output(&format!("restride convert {name} - --to raw")), "abcdef");
    }
}

#[test]
fn a_file_of_other_arrays_is_replaced_only_when_asked() {
    let folder = Folder::new();
    for name in ["old.npz", "old.safetensors"] {
        folder
            .output(&format!("for _ in 1 2; do restride convert in.npy {name} --array kept; done"));
        folder.assert_fails(&format!("restride convert in.npy {name}"), 1, &["would lose `kept`"]);
        folder.output(&format!("restride convert in.npy {name} --overwrite"));
        assert_eq!(folder.output(&format!("cat {name} | restride convert - - --to raw")), "abcdef");
    }
}

#[test]
fn narrowing_the_only_copy_to_8_bit_floats_loses_no_value() {
    let folder = Folder::new();
    // The items are 97 to 102.
    folder.output("restride convert in.npy w.safetensors --astype float32 --scale 1000");
    for (dtype, most) in [("float8_e4m3fn", 0x7e), ("float8_e5m2", 0x7b)] {
        let narrow = format!("restride convert w.safetensors w.safetensors --astype {dtype}");
        folder.assert_fails(&narrow, 1, &["too large", "--saturate"]);
        folder.output(&format!("restride convert w.safetensors w.raw --astype {dtype} --saturate"));
        assert_eq!(folder.read("w.raw"), [most; 6]);
    }
    folder.output("restride convert w.safetensors w.safetensors --astype F8_E4M3 --scale 1/1000");
    folder.output("restride convert w.safetensors w.raw --astype uint8");
    // As a float32, the scale is just above 1/1000, so 100 is no tie.
    assert_eq!(folder.read("w.raw"), [96, 96, 96, 104, 104, 104]);
}
