"""A checkpoint that is opened, changed and written keeps all that is beside its tensors."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from arrays import assert_same
from test_open import metadata

import restride
from restride import Lazy

FUSED = np.arange(48, dtype="f4").reshape(4, 12)
SHARDS = [f"model-0000{nth}-of-00003.safetensors" for nth in (1, 2, 3)]
INDEX = "model.safetensors.index.json"
NOTES = {"format": "pt", "head.weight": "wte.weight"}


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tensors = {"wte.weight": -FUSED, "h.0.qkv": FUSED, "h.1.qkv": FUSED + 1}
    restride.convert(restride.Dataset(tensors, NOTES), "model", max_shard_size=FUSED.nbytes)
    Path("model/config.json").write_text('{"torch_dtype": "float32", "n_layer": 2}')
    Path("model/vocab.txt").write_text("words")
    return restride.open("model")


def shard_of(folder):
    return json.loads(Path(folder, INDEX).read_text())["weight_map"]


def test_splitting_and_fusing(weights):
    for layer in "h.0", "h.1":
        fused = weights.pop(f"{layer}.qkv")
        for nth, name in enumerate("qkv"):
            weights[f"{layer}.{name}"] = fused[:, 4 * nth : 4 * nth + 4].permute(1, 0)
    restride.convert(weights, "split")
    assert sorted(os.listdir("split")) == ["config.json", *SHARDS, INDEX, "vocab.txt"]
    assert shard_of("split") == {"wte.weight": SHARDS[0]} | {
        f"h.{layer}.{name}": SHARDS[1 + layer] for layer in (0, 1) for name in "qkv"
    }
    assert metadata(f"split/{SHARDS[2]}") == NOTES
    parts = restride.open(f"split/{INDEX}")
    assert_same(restride.copy(parts["h.1.k"]), FUSED[:, 4:8].T + 1)
    for layer in "h.0", "h.1":
        turned = [parts.pop(f"{layer}.{name}").transpose() for name in "qkv"]
        parts[f"{layer}.qkv"] = Lazy.concatenate(turned, 1)
    restride.convert(parts, "fused")
    for name in os.listdir("model"):
        assert Path("fused", name).read_bytes() == Path("model", name).read_bytes()


def test_the_type_in_the_config_follows_once_all_floats_do(weights):
    for name in weights:
        weights[name] = weights[name].astype("bfloat16")
        restride.convert(weights, "ported", overwrite=True)
        expected = "bfloat16" if name == "h.1.qkv" else "float32"
        assert json.loads(Path("ported/config.json").read_text())["torch_dtype"] == expected


def test_a_tie_follows_a_new_name_but_not_a_split(weights):
    weights["embed.weight"] = embedding = weights.pop("wte.weight")
    restride.convert(weights, "renamed")
    assert metadata(f"renamed/{SHARDS[0]}") == {"format": "pt", "head.weight": "embed.weight"}
    weights["embed.weight"], weights["embed.rest"] = embedding[:2], embedding[2:]
    weights.attrs["step"] = "1"
    restride.convert(weights, "split")
    assert metadata(f"split/{SHARDS[0]}") == {"format": "pt", "step": "1"}


def test_a_dict_is_only_its_tensors(weights):
    restride.convert(dict(weights), "bare")
    assert os.listdir("bare") == ["model.safetensors"]


def test_only_a_change_to_the_weights_is_an_error(weights):
    Path("model/notes.txt").write_text("new")
    weights["h.0.qkv"] = weights["h.0.qkv"].flip(0)
    with pytest.raises(ValueError, match="overwrite"):
        restride.convert(weights, "model")
    restride.convert(weights, "model", overwrite=True)
    assert Path("model/notes.txt").read_text() == "new"
    assert_same(restride.copy(restride.open("model")["h.0.qkv"]), FUSED[::-1])
    with pytest.raises(OSError, match="since it was opened"):
        restride.copy(weights["wte.weight"])
    with pytest.raises(OSError, match="since it was opened"):
        restride.convert(weights, "again")
