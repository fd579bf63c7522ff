//! Checkpoints, as model folders really are.

use std::fs;

use serde_json::{Value, json};

use crate::Folder;

/// A name, a type, a shape and the bytes.
type Tensor<'a> = (&'a str, &'a str, &'a [usize], Vec<u8>);

const INDEX: &str = "model.safetensors.index.json";
const SHARDS: [&str; 2] = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
const CONFIG: &str = "{\r\n \"torch_dtype\" : \"float32\", \"note\": \"float32 é\", \"eps\": 1e-05,\r\n \
    \"text_config\": {\"dtype\": \"torch.float32\"}, \"vision_config\": {\"dtype\": null},\r\n \
    \"quantization_config\": {\"dtype\": \"float16\"}}";

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The `values` must have no more digits than bfloat16.
fn narrowed(values: &[f32]) -> Vec<u8> {
    floats(values).chunks(4).flat_map(|bytes| [bytes[2], bytes[3]]).collect()
}

impl Folder {
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn write_tensors(&self, name: &str, metadata: Value, tensors: &[Tensor<'_>]) {
        let (mut header, mut data) = (json!({"__metadata__": metadata}), Vec::<u8>::new());
        for (name, dtype, shape, bytes) in tensors {
            let offsets = [data.len(), data.len() + bytes.len()];
            header[name] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
            data.extend(bytes);
        }
        let header = header.to_string().into_bytes();
        self.write(name, [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat());
    }

    /// The header of a safetensors file, with each tensor's `bytes` in its entry.
    fn tensors(&self, name: &str) -> Value {
        let file = self.read(name);
        let length = u64::from_le_bytes(file[..8].try_into().unwrap()) as usize;
        let mut header: Value = serde_json::from_slice(&file[8..][..length]).unwrap();
        for entry in header.as_object_mut().unwrap().values_mut() {
            if let Some(offsets) = entry.as_object_mut().unwrap().remove("data_offsets") {
                let [start, end] = [0, 1].map(|nth| offsets[nth].as_u64().unwrap() as usize);
                entry["bytes"] = json!(file[8 + length..][start..end]);
            }
        }
        header
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn files_in(&self, name: &str) -> Vec<String> {
        let listing =
            self.output(&format!("cd {name}; find . ! -type d | cut -c3- | LC_ALL=C sort"));
        listing.lines().map(str::to_owned).collect()
    }

    fn write_index(&self, map: Value) {
        let metadata = json!({"total_size": 1, "total_parameters": 11, "by": "me"});
        self.write(
            &format!("m/{INDEX}"),
            json!({"metadata": metadata, "weight_map": map}).to_string(),
        );
    }

    /// With the checkpoint `m`.
    fn with_model() -> Self {
        let folder = Self::new();
        let first = [
            ("h.0.b", "F32", &[2][..], floats(&[7., 8.])),
            ("h.0.w", "F32", &[2, 3], floats(&[1., 2., 3., 4., 5., 6.])),
        ];
        let second =
            [("ids", "I64", &[1][..], vec![9; 8]), ("wte.w", "F32", &[2], floats(&[0.5, -1.]))];
        let tied = json!({"format": "pt", "head.w": "wte.w"});
        folder.write_tensors(&format!("m/{}", SHARDS[0]), json!({"format": "pt"}), &first);
        folder.write_tensors(&format!("m/{}", SHARDS[1]), tied, &second);
        folder.write_index(usual_map());
        folder.write("m/config.json", CONFIG);
        folder.write("m/1_Pooling/config.json", CONFIG);
        folder
    }
}

fn usual_map() -> Value {
    json!({"h.0.b": SHARDS[0], "h.0.w": SHARDS[0], "ids": SHARDS[1], "wte.w": SHARDS[1]})
}

#[test]
fn a_port_keeps_the_shards_and_makes_the_index_and_the_config_true() {
    let folder = Folder::with_model();
    let port = "--each h.0.w --permute 1,0 --each '*' --astype bfloat16 --drop '*.b' \
        --rename 'h.*=layers.*' --rename 'wte.*=embed.*'";
    let plan = folder.output(&format!("restride convert m out {port} --explain"));
    assert!(
        plan.contains(&format!("file: {}", SHARDS[1])) && !folder.path("out").exists(),
        "{plan}"
    );
    for (source, target) in [("m/", "out/".to_owned()), (&format!("m/{INDEX}"), "v1.5-7B".into())] {
        folder.output(&format!("restride convert {source} {target} {port}"));
        let at = |name: &str| format!("{target}/{name}");
        assert_eq!(folder.files_in(&target), folder.files_in("m"));
        let turned = narrowed(&[1., 4., 2., 5., 3., 6.]);
        let first = json!({"__metadata__": {"format": "pt"},
            "layers.0.w": {"dtype": "BF16", "shape": [3, 2], "bytes": turned}});
        let second = json!({"__metadata__": {"format": "pt", "head.w": "embed.w"},
            "ids": {"dtype": "I64", "shape": [1], "bytes": vec![9; 8]},
            "embed.w": {"dtype": "BF16", "shape": [2], "bytes": narrowed(&[0.5, -1.])}});
        assert_eq!(SHARDS.map(|name| folder.tensors(&at(name))), [first, second]);
        let index = json!({"metadata": {"total_size": 24, "total_parameters": 9, "by": "me"},
            "weight_map": {"layers.0.w": SHARDS[0], "ids": SHARDS[1], "embed.w": SHARDS[1]}});
        assert_eq!(folder.json(&at(INDEX)), index);
        let config = CONFIG.replace("float32\"", "bfloat16\"");
        assert_eq!(String::from_utf8(folder.read(&at("config.json"))).unwrap(), config);
        assert_eq!(folder.read(&at("1_Pooling/config.json")), CONFIG.as_bytes());
    }
}

#[test]
fn the_config_stays_unless_all_floats_get_one_type() {
    let folder = Folder::with_model();
    for (target, rules) in [("same", "--flip 0"), ("some", "--each 'h.*' --astype float16")] {
        folder.output(&format!("restride convert m {target} {rules}"));
        assert_eq!(folder.read(&format!("{target}/config.json")), CONFIG.as_bytes());
    }
    folder.write("m/config.json", "{\"dtype\": \"float32\",}");
    folder.assert_fails("restride convert m out --astype float16", 1, &["config.json", "comma"]);
}

#[test]
fn shards_are_merged_split_and_renumbered() {
    let folder = Folder::with_model();
    folder
        .output("restride convert m one --max-shard-size 2GB; restride convert m all.safetensors");
    assert_eq!(
        folder.files_in("one"),
        ["1_Pooling/config.json", "config.json", "model.safetensors"]
    );
    let all = folder.tensors("one/model.safetensors");
    assert_eq!(all, folder.tensors("all.safetensors"));
    assert_eq!(all["__metadata__"], json!({"format": "pt", "head.w": "wte.w"}));
    for source in ["one", "all.safetensors"] {
        folder.output(&format!("rm -rf cut; restride convert {source} cut --max-shard-size 16"));
        let index = folder.json(&format!("cut/{INDEX}"));
        assert_eq!(index["metadata"], json!({"total_size": 48}));
        let homes = [("ids", 1), ("h.0.b", 1), ("h.0.w", 2), ("wte.w", 3)];
        for (name, nth) in homes {
            let shard = format!("model-0000{nth}-of-00003.safetensors");
            assert_eq!(index["weight_map"][name], shard);
            assert_eq!(folder.tensors(&format!("cut/{shard}"))[name], all[name]);
        }
    }
    folder.output(
        "restride convert cut fewer --drop h.0.w,wte.w; restride convert cut two --drop h.0.w",
    );
    assert_eq!(folder.files_in("fewer"), ["model.safetensors"]);
    assert_eq!(folder.tensors("fewer/model.safetensors")["__metadata__"], json!({"format": "pt"}));
    assert_eq!(folder.files_in("two"), [SHARDS[0], SHARDS[1], INDEX]);
    let limited = "restride convert m out.safetensors --max-shard-size 1G";
    folder.assert_fails(limited, 2, &["only for a checkpoint"]);
    folder.assert_fails(&format!("restride convert m out/{INDEX}"), 2, &["name their folder"]);
}

#[test]
fn a_checkpoint_is_a_source_like_any_other() {
    let folder = Folder::with_model();
    assert_eq!(folder.output("restride info m").lines().count(), 4);
    assert_eq!(
        folder.output("restride show m --array ids").trim(),
        format!("[{}]", 0x0909_0909_0909_0909_i64)
    );
    assert_eq!(folder.output("restride convert m - | restride info -").lines().count(), 4);
    folder.output("restride convert m m.zarr; restride convert m.zarr back --to checkpoint");
    assert_eq!(
        folder.tensors("back/model.safetensors")["h.0.b"]["bytes"],
        json!(floats(&[7., 8.]))
    );
    folder.output("restride stack m m --output both");
    assert_eq!(folder.tensors(&format!("both/{}", SHARDS[1]))["wte.w"]["shape"], json!([2, 2]));
    // Some writers leave the index out.
    folder.output(&format!("rm m/{INDEX}; restride convert m indexed; rm m/{}", SHARDS[1]));
    assert_eq!(folder.json(&format!("indexed/{INDEX}"))["weight_map"], usual_map());
    folder.assert_fails("restride convert m out", 1, &["1 of the 2 shards"]);
}

#[test]
fn stale_copies_of_the_weights_stay_behind() {
    let folder = Folder::with_model();
    let stale = [
        "pytorch_model-00001-of-00002.bin",
        "pytorch_model.bin.index.json",
        "tf_model.h5",
        "model.fp16.safetensors",
        "model-00001-of-00003.safetensors",
        "64.tflite",
        "onnx/a.json",
        "checkpoint-500/model.safetensors",
    ];
    let others = ["2_Dense/model.safetensors", "training_args.bin", ".gitattributes", "model.py"];
    let hidden = [".git/HEAD", ".cache/huggingface/a"];
    let mut expected = folder.files_in("m");
    stale.iter().chain(&others).chain(&hidden).for_each(|it| folder.write(&format!("m/{it}"), it));
    let plan =
        folder.output("restride convert m out --explain; restride convert m out --astype f2");
    expected.extend(others.map(str::to_owned));
    expected.sort();
    assert_eq!(folder.files_in("out"), expected);
    assert!(others.iter().all(|it| folder.read(&format!("out/{it}")) == it.as_bytes()));
    let is_left_out =
        |it: &&str| plan.contains(&format!("left out: {}", it.split('/').next().unwrap()));
    assert!(stale.iter().all(is_left_out), "{plan}");
    let in_place = "restride convert m m --astype float16 --overwrite";
    folder.assert_fails(in_place, 1, &["never replaced", "`.git`"]);
    folder.output("rm -r m/.git m/onnx m/checkpoint-500");
    folder.assert_fails(in_place, 1, &["would lose", "`tf_model.h5`"]);
}

#[test]
fn of_two_sets_of_weights_one_must_be_named() {
    let folder = Folder::with_model();
    folder.write_tensors("m/model.safetensors", Value::Null, &[("x", "U8", &[1], vec![1])]);
    folder.assert_fails("restride convert m out", 1, &["either may be stale", INDEX]);
    folder.output(&format!("restride convert m/{INDEX} sharded"));
    assert_eq!(folder.files_in("sharded")[2..], [SHARDS[0], SHARDS[1], INDEX]);
    folder.output("rm m/model-*; restride convert m out");
    assert_eq!(folder.files_in("out")[2..], ["model.safetensors"]);
    folder.write_index(json!({"x": "./model.safetensors"}));
    folder.output("restride convert m indexed");
    assert_eq!(folder.files_in("indexed")[2..], ["model.safetensors", INDEX]);
}

#[cfg(unix)]
#[test]
fn the_links_of_a_hubs_cache_become_files() {
    let folder = Folder::with_model();
    folder.output(
        "mkdir -p hub/{blobs,refs,snapshots/abc}; printf abc > hub/refs/main; n=0
        for file in m/*.*; do
            cp $file hub/blobs/$((++n)); ln -s ../../blobs/$n hub/snapshots/abc/${file#m/}
        done
        ln -s ../../../m/1_Pooling hub/snapshots/abc; restride convert m plain",
    );
    for source in ["hub", "hub/snapshots/abc", &format!("hub/snapshots/abc/{INDEX}")] {
        let script = format!("rm -rf out; restride convert {source} out; diff -r out plain");
        assert_eq!(folder.output(&format!("{script}; find out -type l")), "");
    }
    folder.assert_fails("restride convert m hub/snapshots/abc --overwrite", 1, &["hub's cache"]);
    folder.output("ln -s .. m/1_Pooling/up");
    folder.assert_fails("restride convert m new", 1, &["`1_Pooling/up`", "lies in"]);
}

#[test]
fn a_broken_link_is_refused() {
    let folder = Folder::with_model();
    folder.output("ln -sf gone m/config.json");
    folder.assert_fails("restride convert m new", 1, &["config.json", "leads to no file"]);
}

#[test]
fn an_index_that_lies_is_refused() {
    let folder = Folder::with_model();
    let with = |name: &str, shard: &str| {
        let mut map = usual_map();
        map[name] = json!(shard);
        folder.write_index(map);
    };
    let outside = folder.path("in.npy");
    for (name, shard, words) in [
        ("gone", SHARDS[0], "the index puts `gone` in"),
        ("ids", SHARDS[0], "the index puts `ids` in"),
        ("ids", "missing.safetensors", "missing.safetensors: cannot open"),
        ("ids", "config.json", "not a safetensors file"),
        ("ids", "../in.npy", "not within its folder"),
        ("ids", outside.to_str().unwrap(), "not within its folder"),
    ] {
        with(name, shard);
        folder.assert_fails("restride convert m out", 1, &[words]);
    }
    folder.write_tensors("m/more.safetensors", Value::Null, &[("ids", "U8", &[1], vec![1])]);
    with("ids", "more.safetensors");
    folder.assert_fails("restride convert m out", 1, &["`ids` is in both"]);
    folder.write("m/more.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    folder.assert_fails("restride convert m out", 1, &["more.safetensors", "git lfs pull"]);
    folder.write_index(json!({"h.0.b": SHARDS[0], "h.0.w": SHARDS[0], "ids": SHARDS[1]}));
    folder.output("restride convert m out");
    assert_eq!(folder.json(&format!("out/{INDEX}"))["weight_map"], usual_map());
}

#[test]
fn only_a_checkpoint_is_replaced_and_only_when_asked() {
    let folder = Folder::with_model();
    folder.output("mkdir out; restride convert m out --max-shard-size 8");
    folder.assert_fails("restride convert m out", 1, &["it exists", "--overwrite"]);
    folder.output("restride convert m out --overwrite");
    assert_eq!(folder.files_in("out"), folder.files_in("m"));
    folder.write("notes/config.json", "{}");
    folder.write("project/model.safetensors", "");
    folder.write("project/thesis.tex", "");
    folder.write("out/runs/log", "");
    for (target, words) in [
        ("notes", "never replaced"),
        ("project", "`thesis.tex`"),
        ("out", "`runs`"),
        (".", "delete the source"),
        ("in.raw --to checkpoint", "this is a file"),
        ("m --array ids", "would lose `h.0.b`"),
        (&format!("m/{}", SHARDS[0]), "a part of the source"),
    ] {
        folder.assert_fails(&format!("restride convert m {target} --overwrite"), 1, &[words]);
    }
    folder.output("restride convert m m --astype bfloat16 --drop ids --overwrite");
    assert_eq!(folder.json("m/config.json")["torch_dtype"], "bfloat16");
    assert_eq!(folder.json(&format!("m/{INDEX}"))["metadata"]["total_size"], 20);
    // A target within the source is no other file of it.
    folder.output("cd m; restride convert . half; restride convert . half --overwrite");
    assert_eq!(folder.files_in("m/half"), folder.files_in("out")[..5]);
}

#[test]
fn a_failure_in_the_last_shard_leaves_the_old_folder() {
    let folder = Folder::with_model();
    folder.output("cp -r m before");
    let overflow =
        "restride convert m m --each 'h.*' --astype f64 --each ids --astype int8 --overwrite";
    folder.assert_fails(overflow, 1, &["`ids`", "too large"]);
    folder.output("diff -r m before");
}

#[test]
fn types_that_cannot_be_converted_are_carried_over() {
    let folder = Folder::new();
    let tensors = [
        ("four", "F4", &[2, 3][..], vec![1, 2, 3]),
        ("six", "F6_E3M2", &[4], vec![4, 5, 6]),
        ("scales", "F8_E8M0", &[2], vec![7, 8]),
        ("w", "F32", &[1], floats(&[2.])),
    ];
    folder.write_tensors("m/model.safetensors", json!({}), &tensors);
    folder.output("restride convert m out --astype bfloat16 --rename four=vier");
    let (old, new) =
        (folder.tensors("m/model.safetensors"), folder.tensors("out/model.safetensors"));
    assert_eq!(
        [&new["vier"], &new["six"], &new["scales"]],
        [&old["four"], &old["six"], &old["scales"]]
    );
    assert_eq!(new["w"], json!({"dtype": "BF16", "shape": [1], "bytes": narrowed(&[2.])}));
    let listed = folder.output("restride info out");
    assert!(listed.contains("vier: (2, 3) float4_e2m1fn, C order, safetensors, 3 B"), "{listed}");
    for refused in [
        "convert m new --each four --permute 1,0",
        "convert m new --each four --astype float32",
        "convert m new --each 'f*' --flip 0",
        "convert m new --flip 0",
        "convert m new --dims a,b --slice b=1:",
        "convert m new --dims a,b --permute b,a",
        "convert m new.zarr",
        "stack m m --output new",
        "concatenate m m --output new",
    ] {
        folder.assert_fails(&format!("restride {refused}"), 1, &["`F4`", "only be carried over"]);
    }
}

#[test]
fn a_rule_that_does_nothing_or_merges_two_arrays_is_an_error() {
    let folder = Folder::with_model();
    for (rules, status, words) in [
        ("--each '*.w' --flip 0 --each '*.weight' --astype f32", 1, "no array matches `*.weight`"),
        ("--each '*.w' --flip 0 --each ids --flip 0 --drop ids", 1, "no array to change"),
        ("--drop '*.bias'", 1, "no array matches"),
        ("--keep 'h.*' --keep x", 1, "no array matches"),
        ("--rename 'x.*=y.*'", 1, "no array or dimension matches"),
        ("--rename 'h.0.*=a'", 1, "would both be called `a`"),
        ("--rename h.0.b=ids", 1, "would both be called `ids`"),
        ("--rename 'h.*=layers.*' --rename '*.b=*.bias'", 2, "earlier pair"),
        ("--each ids --astype f32 --each '*.w' --flip 0 --scale 2", 2, "after the same --each"),
    ] {
        folder.assert_fails(&format!("restride convert m out {rules}"), status, &[words]);
    }
    let rules = "--each h.0.b --astype f32 --each wte.w --scale 2 --astype f32";
    folder.output(&format!("restride convert m out.safetensors {rules}"));
    let tensors = folder.tensors("out.safetensors");
    assert_eq!(tensors["h.0.b"]["bytes"], json!(floats(&[7., 8.])));
    assert_eq!(tensors["wte.w"]["bytes"], json!(floats(&[1., -2.])));
}

#[cfg(target_os = "linux")]
#[test]
fn the_limits_of_the_process_are_on_one_shard() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..100).map(|nth| format!("t{nth}")));
    let tensors = Vec::from_iter(names.iter().map(|it| (&**it, "U8", &[6000][..], vec![1; 6000])));
    folder.write_tensors("all.safetensors", Value::Null, &tensors);
    let limited = "ulimit -f 10 -n 30; restride convert";
    folder
        .output(&format!("{limited} all.safetensors m --max-shard-size 1; restride convert m out"));
    assert_eq!(folder.files_in("out").len(), 101);
    folder.assert_fails(&format!("{limited} m two --max-shard-size 12K"), 1, &["file-size limit"]);
}
