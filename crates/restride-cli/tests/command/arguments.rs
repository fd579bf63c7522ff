//! What the arguments of `convert` mean, and what is said of wrong ones.

use crate::Folder;

#[test]
fn operations_apply_from_left_to_right() {
    let folder = Folder::new();
    for (operations, expected) in [
        ("", "abcdef"),
        ("--order F", "adbecf"),
        ("--permute '(-1, 0)'", "adbecf"),
        ("--flip 0 --permute 1,0", "daebfc"),
        ("--permute 1,0 --flip 0", "cfbead"),
        ("--flip -1 --permute 1,0 --flip=-1", "fcebda"),
        ("--slice -1,::-1", "fed"),
        ("--reshape -1,2 --flip 1", "badcfe"),
        ("--tile 1x2", "abcabcdefdef"),
        ("--stretch 1,2", "aabbccddeeff"),
        ("--rebin 4,1", "aadd"),
        ("--tile 2,2 --slice 1:3,2:4", "fdca"),
        ("--permute 1,0 --reshape 2,3 --flip 1", "bdafce"),
        ("--pad 0,1:2 --pad-mode Reflect", "babcbaedefed"),
        ("--pad-value 46 --pad 1", "......abc..def......"),
        ("--pad 0:1,0 --pad-mode edge --pad 0,1:0 --pad-value 45", "-abc-def-def"),
        ("--roll 1,-1", "efdbca"),
        ("--take -1=2,0,-1", "cacfdf"),
        ("--astype u1 --bias -32", "ABCDEF"),
        (
            "--astype F32 --scale '1 / 2' --astype BF16 --astype F16 --astype I8 --scale '4/ 2'",
            "abcdef",
        ),
        ("--astype u1 --bias '0, -32' --channel-axis 0", "abcDEF"),
        ("--astype f4 --scale 1/2 --astype u1 --scale 1,1,2 --saturate", "01c22f"),
        ("--slice 0,:1 --astype '>u2' --scale 256 --bias 98", "ab"),
        ("--pattern 'h w -> w h'", "adbecf"),
        ("--size r=2 --pattern 'h w -> h (w r)'", "aabbccddeeff"),
        ("--pattern 'h w -> (a w) (h b)' --size 'a=1, b=2'", "aaddbbeeccff"),
        (
            "--pattern 'h w -> h (w r)' --size r=1 --pattern 'h w -> (r h) w' --size r=2",
            "abcdefabcdef",
        ),
    ] {
        let script = format!("restride convert in.npy out.raw {operations}; cat out.raw");
        assert_eq!(folder.output(&script), expected, "{operations}");
    }
}

#[test]
fn raw_input_is_described_by_options() {
    let folder = Folder::new();
    for (options, expected) in [
        ("--dtype uint8 --shape 2x3", "defabc"),
        ("--dtype u1 --shape -1,2", "efcdab"),
        ("--dtype '>u2' --shape -1 --offset 2", "efcd"),
        ("--dtype S1 --shape '(2, 3)' --input-order f", "bdface"),
    ] {
        for source in ["restride convert in.raw", "cat in.raw | restride convert -"] {
            assert_eq!(folder.output(&format!("{source} - {options} --flip 0")), expected);
        }
    }
}

#[test]
fn the_format_follows_the_option_then_the_extension_then_the_input() {
    let folder = Folder::new();
    let raw = "in.raw --dtype u1 --shape 6";
    for (source, target, option, is_npy) in [
        ("in.npy", "out.RAW", "", false),
        ("in.npy", "out.Bin", "", false),
        ("in.npy", "out.dat", "", false),
        ("in.npy", "out.other", "", true),
        ("in.npy", "out.npy", "--to raw", false),
        (raw, "out.NPY", "", true),
        (raw, "out", "", false),
        (raw, "out.raw", "--to NPY", true),
    ] {
        folder.output(&format!("restride convert {source} {target} {option}"));
        let written = folder.read(target);
        assert!(written.ends_with(b"abcdef"));
        assert_eq!(written.starts_with(b"\x93NUMPY"), is_npy, "{source} {target} {option}");
    }
}

#[test]
fn wrong_usage_has_status_2() {
    let folder = Folder::new();
    for (options, words) in [
        ("--transpose", &["--transpose", "--permute 2,0,1"][..]),
        ("--permut 1,0", &["similar argument", "--permute"]),
        ("--pattern '(h p) w -> h p w' p=2", &["follow --size"]),
        ("--permute 1.5,0", &["--permute", "`1.5` is not a whole number"]),
        ("--permute 1 0", &["a list is one argument"]),
        ("--slice 0, ::2", &["a list is one argument"]),
        ("--tile -1", &["--tile", "negative"]),
        ("--memory 256", &["256 bytes", "1M"]),
        ("--threads 0", &["--threads", "from 1"]),
        ("--dtype u8 --shape 6", &["uint8", "uint64"]),
        ("--dtype u1", &["--shape", "--astype"]),
        ("--astype f4 --scale 1/0", &["divides by zero"]),
        ("--offset 4", &["--dtype", "--shape"]),
        ("--scale 2", &["--astype"]),
        ("--astype f4 --scale 1,,2", &["--scale", "missing"]),
        ("--astype f4 --scale 2 --scale 3", &["one --scale"]),
        ("--astype f4 --channel-axis 7", &["--channel-axis", "--scale"]),
        ("--pad 1:-2", &["-2", "negative"]),
        ("--pad 1 --pad-mode mean", &["mean", "reflect"]),
        ("--pad 1 --pad-mode edge --pad-value 3", &["constant"]),
        ("--take 3,1", &["0=3,1,2"]),
        ("--chunks 2,2", &["only for Zarr", "npy"]),
        ("--compress lzma", &["lzma", "zstd"]),
        ("--to npz --compress zstd", &["only with gzip"]),
        ("--to netcdf", &["only read"]),
        ("--to zarr --zarr-version 2 --shards 2,2", &["only Zarr 3"]),
        ("--size p=2", &["--pattern"]),
        ("--pattern 'h w -> w h' --size p", &["p=16"]),
        ("--pattern 'h w -> w h' --size p=2", &["`p`", "h w -> w h"]),
        ("--pattern 'h w -> h'", &["reduction"]),
    ] {
        folder.assert_fails(&format!("restride convert in.npy out.npy {options}"), 2, words);
    }
    folder.assert_fails("restride info in.raw --dtype u1 --shape -1,-1", 2, &["one size of -1"]);
}

#[test]
fn what_does_not_fit_the_file_has_status_1() {
    let folder = Folder::new();
    for (arguments, words) in [
        ("missing.npy out.npy", &["missing.npy", "No such file"][..]),
        (". out.npy", &["directory"]),
        ("in.npy missing/out.npy", &["missing", "No such file"]),
        ("in.npy .", &["directory"]),
        ("in.npy out.npy --flip 2", &["flip", "2"]),
        ("in.npy out.npy --permute a,b", &["no dimension `a`", "--dims"]),
        ("in.npy out.npy --dims y,x --flip z", &["no dimension `z`", "`y`, `x`"]),
        ("in.npy out.npy --take 1=3", &["take", "3"]),
        ("in.npy out.npy --roll 1", &["roll", "2 axes"]),
        ("in.npy out.npy --pad 1,2,3", &["pad", "3"]),
        ("in.npy out.npy --pad 1 --pad-value 256", &["`256`", "uint8"]),
        ("in.npy out.npy --astype f4 --scale 1,2", &["astype", "2", "3"]),
        ("in.npy out.npy --astype S1", &["uint8 cannot become |S1"]),
        ("in.npy out.npy --astype c8 --astype f4", &["complex64", "float32"]),
        ("in.npy out.zarr --chunks 1,2,3", &["(1, 2, 3)", "(2, 3)"]),
        ("in.npy out.zarr --tile 1,2 --chunks 2,2 --shards 2,3", &["do not divide"]),
        ("in.npy out.npy --permute 0,0", &["permute"]),
        ("in.npy out.npy --reshape 4,-1", &["reshape", "6"]),
        ("in.npy out.npy --rebin 2,2", &["rebin", "3"]),
        ("in.npy out.npy --tile 9223372036854775807,1", &["tile", "overflow"]),
        ("in.npy out.npy --pattern 'a b c -> c b a'", &["a b c -> c b a"]),
        ("in.npy out.npy --dtype u1 --shape 2,3", &["this is a .npy file"]),
        ("in.raw out.npy", &["in.raw", "dtype and shape"]),
        ("in.raw out.npy --dtype u2 --shape 2,3", &["needs 12 bytes", "there are 6"]),
        ("in.raw out.npy --dtype u1 --shape 5", &["needs 5 bytes", "there are 6"]),
        ("in.raw out.npy --dtype u1 --shape -1,4", &["multiple of 4", "there are 6"]),
        ("in.raw out.npy --dtype u1 --shape -1 --offset 7", &["offset 7", "6 bytes"]),
        ("- out.npy --dtype u1 --shape 7 < <(cat in.raw)", &["needs 7 bytes", "there are 6"]),
        ("- out.npy --dtype u1 --shape 5 < <(cat in.raw)", &["needs 5 bytes", "there are 6"]),
    ] {
        folder.assert_fails(&format!("restride convert {arguments}"), 1, words);
    }
}

#[test]
fn explain_writes_nothing() {
    let folder = Folder::new();
    let plan =
        folder.output("restride convert in.npy out.npy --tile 2,2 --slice 1:3,2:4 --explain");
    for words in ["passes: 1", "blocks: 1", "kernel", "total: "] {
        assert!(plan.contains(words), "{plan}");
    }
    assert!(folder.new_names().is_empty());
}

#[test]
fn explain_does_not_list_a_thousand_fields() {
    let folder = Folder::new();
    let fields: String = (0..1000).map(|number| format!("('f{number}', '|u1'),")).collect();
    folder.write_npy("wide.npy", &format!("[{fields}]"), "(1,)", &[0; 1000]);
    let plan = folder.output("restride convert wide.npy out.npy --explain");
    assert!(plan.contains("records of 1000 bytes") && plan.len() < 1000, "{plan}");
}

#[test]
fn completions_offer_the_options() {
    let ask = "COMP_WORDS=(restride convert --per); COMP_CWORD=2; _restride restride --per convert";
    let script = format!("eval \"$(restride completions bash)\"; {ask}; echo $COMPREPLY");
    assert_eq!(Folder::new().output(&script), "--permute\n");
}

#[test]
fn any_type_can_change_its_byte_order() {
    let folder = Folder::new();
    folder.write_npy("text.npy", "'<U2'", "()", b"a\0\0\0b\0\0\0");
    assert_eq!(
        folder.output("restride convert text.npy - --to raw --astype '>U2'"),
        "\0\0\0a\0\0\0b"
    );
    let record = |order| format!("\"[('a', '{order}u2', 2), ('b', 'S2')]\"");
    let script = format!(
        "restride convert in.raw - --shape 1 --dtype {} --astype {}",
        record('<'),
        record('>')
    );
    assert_eq!(folder.output(&script), "badcef");
}

#[test]
fn types_have_numpys_names() {
    let folder = Folder::new();
    folder.output("head -c 16 /dev/zero > zeros.raw");
    for dtype in ["longdouble", "intc", "l", "i4,i4", "bfloat16", "float8_e5m2"] {
        let script = format!("restride convert zeros.raw - --dtype {dtype} --shape -1 --flip 0");
        assert_eq!(folder.output(&script).len(), 16);
    }
}

#[test]
fn what_follows_raw_items_is_ignored_when_asked() {
    let folder = Folder::new();
    // A Fortran record has its length before and after it.
    folder.output("printf '\\6\\0\\0\\0abcdef\\6\\0\\0\\0' > record.raw");
    for source in ["restride convert record.raw", "cat record.raw | restride convert -"] {
        for shape in ["2,3", "-1,6"] {
            let script = format!("{source} - --dtype u1 --shape {shape} --offset 4");
            folder.assert_fails(&script, 1, &["--ignore-rest"]);
            assert_eq!(folder.output(&format!("{script} --ignore-rest")), "abcdef");
        }
    }
}
