"""Ports of distilgpt2, which transformers must load with the logits of PyTorch's own conversion.

.ci/checks/transformers.sh runs it.
"""

import json
import shutil
from pathlib import Path

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import restride

INDEX = "model.safetensors.index.json"
# Old versions of transformers stored this constant, and today's make it themselves.
MASKS = "*.attn.bias"


def weights_in(folder):
    shards = {path.name: load_file(path) for path in folder.glob("*.safetensors")}
    weights = {name: tensor for shard in shards.values() for name, tensor in shard.items()}
    if len(shards) > 1:
        index = json.loads((folder / INDEX).read_text())
        assert index["weight_map"] == {name: file for file in shards for name in shards[file]}
        assert index["metadata"]["total_size"] == sum(it.nbytes for it in weights.values())
    return weights


def logits(folder, dtype="auto"):
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, output_loading_info=True
    )
    assert not report["missing_keys"] and not report["mismatched_keys"]
    tokens = AutoTokenizer.from_pretrained(folder)("Rearranging an array only", return_tensors="pt")
    with torch.inference_mode():
        return model(**tokens).logits


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


@pytest.fixture(scope="module")
def original():
    """In the hub's cache, where its files are links."""
    wanted = ["*.json", "*.txt", "model.safetensors"]
    return Path(huggingface_hub.snapshot_download("distilbert/distilgpt2", allow_patterns=wanted))


@pytest.fixture(scope="module")
def expected(original):
    return logits(original, torch.float32)


@pytest.fixture(scope="module")
def sharded(original, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    restride.convert(original, folder, max_shard_size="100MB", drop=MASKS)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def target(tmp_path):
    yield tmp_path / "ported"
    shutil.rmtree(tmp_path)


def test_sharded(sharded, expected):
    assert len(weights_in(sharded)) == 76 and len(list(sharded.glob("*.safetensors"))) == 3
    assert not any(path.is_symlink() for path in sharded.iterdir())
    assert_same(logits(sharded), expected)


def test_narrowed_from_what_transformers_saves(original, target):
    # Its config names the type, so a stale one would have the result loaded as float32.
    saved = target.with_name("saved")
    model = AutoModelForCausalLM.from_pretrained(original)
    model.save_pretrained(saved, max_shard_size="100MB")
    AutoTokenizer.from_pretrained(original).save_pretrained(saved)
    restride.convert(saved, target, ("astype", "bfloat16"))
    assert {it.name for it in target.iterdir()} == {it.name for it in saved.iterdir()}
    assert_same(weights_in(target), {k: v.bfloat16() for k, v in weights_in(saved).items()})
    assert_same(logits(target), logits(original, torch.bfloat16))


def test_renamed_and_transposed_and_back(sharded, target, expected):
    rules = ("each", "*.c_attn.weight"), ("permute", (1, 0))
    restride.convert(sharded, target, *rules, rename={"transformer.h.*": "layers.*"})
    renamed = {
        name.replace("transformer.h.", "layers."): it.T if "c_attn.weight" in name else it
        for name, it in weights_in(sharded).items()
    }
    assert_same(weights_in(target), renamed)
    back = {"layers.*": "transformer.h.*"}
    restride.convert(target, target, *rules, rename=back, overwrite=True)
    assert_same(logits(target), expected)


def test_attention_split_and_fused_again(sharded, target, expected):
    split, weights, theirs = target.with_name("split"), restride.open(sharded), weights_in(sharded)
    fused = [name for name in weights if name.endswith("c_attn.weight")]
    parts = {name: [name.replace("c_attn", part) for part in "qkv"] for name in fused}
    assert len(fused) == 6
    for name in fused:
        whole = weights.pop(name)
        for nth, part in enumerate(parts[name]):
            weights[part] = whole[:, 768 * nth : 768 * (nth + 1)].permute(1, 0)
        theirs.update(zip(parts[name], theirs.pop(name).T.chunk(3), strict=True))
    restride.convert(weights, split)
    assert_same(weights_in(split), theirs)

    weights = restride.open(split)
    for name in fused:
        turned = [weights.pop(part).permute(1, 0) for part in parts[name]]
        weights[name] = restride.Lazy.concatenate(turned, axis=1)
    restride.convert(weights, target)
    assert (target / INDEX).read_text() == (sharded / INDEX).read_text()
    assert_same(logits(target), expected)
