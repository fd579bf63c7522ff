//! `stack` and `concatenate`.

use crate::Folder;

#[test]
fn files_of_any_formats_are_joined_before_the_operations() {
    let folder = Folder::new();
    folder.output("restride convert in.npy big.zarr --astype u1 --bias -32; restride convert in.npy row.npz --slice :1");
    for (command, expected) in [
        ("stack in.npy big.zarr", "abcdefABCDEF"),
        ("stack in.npy big.zarr --axis -1", "aAbBcCdDeEfF"),
        ("stack in.npy big.zarr --axis 1 --flip 1", "ABCabcDEFdef"),
        ("stack in.npy --axis 2", "abcdef"),
        ("concatenate big.zarr row.npz", "ABCDEFabc"),
        ("concatenate in.npy big.zarr --axis 1 --slice :,2:4", "cAfD"),
        ("stack in.raw in.raw --dtype u2 --shape -1 --axis 1", "ababcdcdefef"),
    ] {
        assert_eq!(
            folder.output(&format!("restride {command} --output - --to raw")),
            expected,
            "{command}"
        );
    }
}

#[test]
fn every_array_in_a_file_or_a_pipe_is_joined() {
    let script = "cat in.npy in.npy > two.npy; cat two.npy | restride stack - two.npy -o - --to raw --slice :,0,0";
    assert_eq!(Folder::new().output(script), "aaaa");
}

#[test]
fn there_may_be_more_inputs_than_can_be_open() {
    let folder = Folder::new();
    folder.output(
        "restride convert in.npy in.npz --compress; restride convert in.npy in.safetensors",
    );
    let names = "$(for _ in {1..100}; do echo in.npy in.npz in.safetensors; done)";
    let stacked =
        folder.output(&format!("ulimit -n 30; restride stack {names} --axis -1 -o - --to raw"));
    assert_eq!(stacked, ["a", "b", "c", "d", "e", "f"].map(|letter| letter.repeat(300)).concat());
}

#[test]
fn an_input_that_does_not_fit_is_named_before_anything_is_written() {
    let folder = Folder::new();
    folder.write_npy("tall.npy", "'|u1'", "(3, 2)", b"abcdef");
    folder.write_npy("signed.npy", "'|i1'", "(2, 3)", b"abcdef");
    folder.write_npy("short.npy", "'|u1'", "(2, 3)", b"abc");
    for (inputs, words) in [
        ("stack in.npy in.npy tall.npy", &["tall.npy: ", "(3, 2)", "(2, 3)"][..]),
        ("concatenate in.npy tall.npy", &["tall.npy: ", "only axis 0"]),
        ("stack in.npy signed.npy", &["signed.npy: ", "int8", "uint8"]),
        ("stack in.npy short.npy", &["short.npy: ", "truncated"]),
        ("stack in.npy missing.npy", &["missing.npy: "]),
        ("stack in.npy in.npy --axis 3", &["stack", "3"]),
    ] {
        for target in ["-", "out.zarr"] {
            folder.assert_fails(&format!("restride {inputs} --output {target}"), 1, words);
        }
    }
}

#[test]
fn a_target_of_one_array_needs_one_to_be_named() {
    let folder = Folder::new();
    folder.output(
        r#"mkdir two.zarr; echo '{"zarr_format": 3, "node_type": "group"}' > two.zarr/zarr.json"#,
    );
    folder.output("for name in a b; do restride convert in.npy two.zarr/$name --to zarr; done");
    for command in ["convert two.zarr -", "stack two.zarr -o -", "show two.zarr"] {
        let message = folder.output(&format!("restride {command} 2>&1 || true"));
        assert!(message.contains("--array") && message.contains("`a`, `b`"), "{message}");
    }
}

#[test]
fn a_forgotten_name_after_output_destroys_no_input() {
    let script = "cp in.npy f0.npy; cp in.npy f1.npy; cp in.npy f2.npy
        restride stack --output f?.npy 2>&1 || cmp in.npy f0.npy";
    assert!(Folder::new().output(script).contains("the shape of an input"));
}

#[test]
fn a_join_may_run_again_but_not_take_in_its_old_result() {
    let folder = Folder::new();
    folder.output("for _ in 1 2; do restride concatenate in.npy in.npy -o all.npy; done");
    let (again, items) =
        ("restride concatenate *.npy -o all.npy", "restride convert all.npy - --to raw");
    folder.assert_fails(again, 1, &["one of the inputs", "--overwrite"]);
    assert_eq!(folder.output(items), "abcdef".repeat(2));
    assert_eq!(folder.output(&format!("{again} --overwrite; {items}")), "abcdef".repeat(3));
}

#[test]
fn numbered_names_in_the_order_of_text_are_joined_only_on_request() {
    let folder = Folder::new();
    folder.output(
        "echo -n a > z1; echo -n b > z2; echo -n c > z10; for n in 1 2 10; do cp z$n z$n.raw; done",
    );
    let join = |how: &str| format!("restride {how} --dtype u1 --shape 1 -o -");
    for names in ["z1 z10 z2", "z10.raw z1.raw z2.raw", "z1.raw z1 z10 z2"] {
        for command in ["stack", "concatenate"] {
            folder.assert_fails(&join(&format!("{command} {names}")), 1, &["z10", "--as-listed"]);
        }
    }
    for (names, items) in
        [("z1 z10 z2 --as-listed", "acb"), ("z1 z2 z10", "abc"), ("z10 z2 z1", "cba")]
    {
        assert_eq!(folder.output(&join(&format!("stack {names}"))), items);
    }
}
