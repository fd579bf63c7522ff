"""Ports a model's checkpoint: transposes its matrices, narrows all to bfloat16, and renames.

The checkpoint may be of any size. Its shards are kept, and its index and config are kept true.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_file, save_file

import restride

INDEX = "model.safetensors.index.json"


def convert(source: Path, target: Path) -> None:
    transpose = ("each", ["*.up.weight", "*.down.weight"]), ("permute", (1, 0))
    narrow = ("each", "*"), ("astype", "bfloat16")
    restride.convert(source, target, *transpose, *narrow, rename={"h.*": "layers.*"})


def convert_with_pytorch(source: Path, target: Path) -> None:
    """This holds a shard at a time, since safetensors writes a file in one call."""
    target.mkdir()
    homes: dict[str, str] = {}
    for shard in sorted(source.glob("*.safetensors")):
        tensors = {}
        for name, tensor in load_file(shard).items():
            narrow = tensor.bfloat16()
            tensors["layers" + name[1:]] = narrow.T.contiguous() if narrow.ndim == 2 else narrow
        save_file(tensors, target / shard.name, {"format": "pt"})
        homes |= dict.fromkeys(tensors, shard.name)
    (target / INDEX).write_text(json.dumps({"weight_map": homes}))
    config = json.loads((source / "config.json").read_text())
    (target / "config.json").write_text(json.dumps(config | {"dtype": "bfloat16"}))


def write_model(folder: Path, width: int, layers: int) -> None:
    """Random weights of float32, in the shapes of a transformer's."""
    shapes = {"norm": (width,), "up": (width, 4 * width), "down": (4 * width, width)}
    names = {f"h.{n}.{it}.weight": shape for n in range(layers) for it, shape in shapes.items()}
    tensors = {name: torch.randn(shape) for name, shape in names.items()}
    shard_size = sum(it.nbytes for it in tensors.values()) // 4
    restride.convert(restride.Dataset(tensors, {"format": "pt"}), folder, max_shard_size=shard_size)
    (folder / "config.json").write_text('{"dtype": "float32"}')


def check_equal(one: Path, other: Path) -> None:
    for name, key in (INDEX, "weight_map"), ("config.json", "dtype"):
        first, second = (json.loads((it / name).read_text())[key] for it in (one, other))
        assert first == second
    for shard in other.glob("*.safetensors"):
        torch.testing.assert_close(load_file(one / shard.name), load_file(shard), rtol=0, atol=0)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        model, ours, usual = (Path(folder, it) for it in ("model", "ours", "usual"))
        write_model(model, width=96, layers=4)
        convert(model, ours)
        convert_with_pytorch(model, usual)
        check_equal(ours, usual)
        print("The ported checkpoint has", *sorted(it.name for it in ours.iterdir()))
