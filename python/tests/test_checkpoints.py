"""Checkpoints in `convert` and `open`. The command's tests have the rest."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import restride

INDEX = "model.safetensors.index.json"
FIRST, SECOND = (f"model-0000{nth}-of-00002.safetensors" for nth in (1, 2))
FUSED = np.arange(48, dtype="f4").reshape(4, 12)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "samples/model", tmp_path / "model")
    monkeypatch.chdir(tmp_path)


def read(path):
    return json.loads(Path(path).read_text())


def tensor(folder, name):
    return restride.copy(restride.open(folder)[name])


def test_each_rule_has_its_own_operations():
    rules = ("each", "h.0.*.weight"), ("permute", (1, 0)), ("each", "h.*"), ("astype", "f2")
    restride.convert("model", "out", *rules, drop="*.bias", rename={"h.*.attn.c_attn.weight": "*"})
    assert read(f"out/{INDEX}")["weight_map"] == {"0": FIRST, "1": SECOND, "wte.weight": FIRST}
    np.testing.assert_array_equal(tensor("out", "0"), FUSED.T.astype("f2"), strict=True)
    np.testing.assert_array_equal(tensor("out", "1"), FUSED.astype("f2"), strict=True)
    assert read("out/config.json")["dtype"] == "float32"


@pytest.mark.parametrize(
    ("operations", "keywords", "words"),
    [
        ([("each", "wte*"), ("flip", 0), ("each", "x*"), ("flip", 0)], {}, "no array matches"),
        ([("each", []), ("flip", 0)], {}, "each"),
        ([("flip", 0)], {"each": []}, "each"),
        ([], {"rename": {"h.*.attn.bias": "mask"}}, "both be called"),
        ([], {"rename": {"h.*": "layers.*", "*.bias": "*.mask"}}, "earlier pair"),
        ([], {"max_shard_size": 0}, "cannot be 0"),
        ([], {"max_shard_size": "big"}, "not a number of bytes"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(operations, keywords, words):
    with pytest.raises(ValueError, match=words):
        restride.convert("model", "out", *operations, **keywords)
    assert not Path("out").exists()


@pytest.mark.parametrize("size", [200, "200", "0.2KB"])
def test_shards_of_a_size(size):
    restride.convert(Path("model", INDEX), "out", max_shard_size=size, keep="*.weight")
    assert len(set(read(f"out/{INDEX}")["weight_map"].values())) == 3


@pytest.mark.parametrize("target", ["out", "model"])
@pytest.mark.parametrize("source", ["model", f"model/{INDEX}"])
def test_an_opened_checkpoint_keeps_its_shards_and_its_files(source, target):
    weights = restride.open(source)
    weights["q"] = weights.pop("h.1.attn.c_attn.weight")[:, :4].permute(1, 0)
    weights["k"] = weights.pop("h.0.attn.c_attn.weight")[:, 4:8]
    del weights["h.0.attn.bias"], weights["h.1.attn.bias"]
    for name in weights:
        weights[name] = weights[name].astype("f2")
    restride.convert(weights, target, overwrite=True)
    homes = {"k": FIRST, "q": SECOND, "wte.weight": FIRST}
    assert read(f"{target}/{INDEX}") == {"metadata": {"total_size": 144}, "weight_map": homes}
    assert read(f"{target}/config.json")["dtype"] == "float16"
    assert restride.open(target).attrs == {"format": "pt"}
    np.testing.assert_array_equal(tensor(target, "q"), FUSED[:, :4].T)


def test_bare_tensors_do_not_replace_the_folder_that_they_come_from():
    with pytest.raises(ValueError, match="would lose `config.json`"):
        restride.convert(dict(restride.open("model")), "model", overwrite=True)


@pytest.mark.parametrize("name", [SECOND, INDEX, "config.json"])
def test_a_file_that_changes_meanwhile_is_an_error(name):
    def touch(done, total):
        if total and not done:
            with Path("model", name).open("ab") as file:
                file.write(b" ")

    with pytest.raises(OSError, match="changed"):
        restride.convert("model", "out", progress=touch)
    assert [path.name for path in Path().iterdir()] == ["model"]


@pytest.mark.parametrize("within", ["unet", f"unet/{FIRST}"])
def test_nothing_in_a_hubs_cache_is_replaced(within):
    shutil.copytree("model", "hub/blobs")
    folder = Path("hub/snapshots/abc/unet")
    folder.mkdir(parents=True)
    for file in Path("model").iterdir():
        (folder / file.name).symlink_to(f"../../../blobs/{file.name}")
    path = folder.parent / within
    with pytest.raises(ValueError, match="hub's cache"):
        restride.convert(path, path, ("astype", "float16"), overwrite=True)
    assert Path("hub/blobs", FIRST).read_bytes() == Path("model", FIRST).read_bytes()


@pytest.mark.parametrize("own", ["runs/.git/HEAD", "runs/first/log", "runs/log", ".cache/mine"])
def test_what_only_the_target_has_in_a_folder_is_not_deleted(own):
    for name in ["model/runs/readme", "old/.cache/huggingface/receipt", f"old/{own}"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("kept")
    shutil.copytree("model", "old", dirs_exist_ok=True)
    with pytest.raises(ValueError, match="more than a checkpoint"):
        restride.convert("model", "old", overwrite=True)
    Path("old", own).unlink()
    restride.convert("model", "old", overwrite=True)
    assert Path("old/runs/readme").read_text() == "kept"


def test_one_shard_keeps_what_its_index_lists():
    shard, names = Path("model", FIRST), list(restride.open("model"))
    with pytest.raises(ValueError, match="would still list"):
        restride.convert(shard, shard, rename={"*": "new.*"})
    restride.convert(shard, shard, ("astype", "float16"))
    assert list(restride.open("model")) == names


def test_a_call_that_pytorch_reads_otherwise_is_refused():
    matrix = restride.open("model")["wte.weight"]
    for lazy in [matrix, restride.Lazy.concatenate([matrix, matrix]).flip(0)]:
        with pytest.raises(ValueError, match="ambiguous"):
            lazy.transpose(0, 1)
        with pytest.raises(ValueError, match="ambiguous"):
            lazy.repeat(2, 1)
    with pytest.raises(ValueError, match="ambiguous"):
        restride.convert("model", "new", ("each", "wte.*"), ("transpose", 0, 1))
    assert restride.convert("model", "new", ("swap_indices", 0, 1), keep="wte.*") == {
        "wte.weight": (4, 10)
    }


def test_globs_in_a_row_leave_integers_as_one_glob_does():
    restride.convert({"x.blocks": np.ones(2, "u1"), "norm": np.ones(2, "f4")}, "q.safetensors")
    rule = ("each", "x.*"), ("each", "no*"), ("astype", "float16")
    restride.convert("q.safetensors", "r.safetensors", *rule)
    types = {name: it.dtype for name, it in restride.open("r.safetensors").items()}
    assert types == {"x.blocks": np.uint8, "norm": np.float16}
