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
