"""Transposes the matrices of a safetensors file and narrows them to bfloat16.

The file may be of any size. Its other tensors and its metadata are carried over.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import restride


def narrow(source: Path, target: Path) -> None:
    matrices = ["*.weight", "!*norm*"]
    restride.convert(
        source, target, ("permute", (1, 0)), ("astype", "bfloat16"), each=matrices, memory="64M"
    )


def narrow_with_pytorch(source: Path, target: Path) -> None:
    """This holds the whole result in memory, since safetensors writes a file in one call."""
    with safe_open(source, "pt") as file:
        names, metadata = file.keys(), file.metadata()
    tensors = {}
    for name in names:
        # Opening the file each time lets go of the pages that have been read.
        with safe_open(source, "pt") as file:
            tensor = file.get_tensor(name)
        tensors[name] = tensor.bfloat16().T.contiguous() if tensor.ndim == 2 else tensor.clone()
    save_file(tensors, target, metadata)


def write_model(path: Path, width: int, layers: int) -> None:
    """Random weights, in the shapes of a transformer's."""
    shapes = {"qkv": (3, 1), "out": (1, 1), "up": (4, 1), "down": (1, 4)}
    tensors = {}
    for layer in range(layers):
        tensors[f"{layer}.norm.weight"] = torch.rand(width)
        for name, (rows, columns) in shapes.items():
            tensors[f"{layer}.{name}.weight"] = torch.rand(rows * width, columns * width)
            tensors[f"{layer}.{name}.bias"] = torch.rand(rows * width)
    save_file(tensors, path, {"format": "pt"})


def check_equal(one: Path, other: Path) -> None:
    torch.testing.assert_close(load_file(one), load_file(other), rtol=0, atol=0)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        model, ours, usual = (Path(folder, f"{it}.safetensors") for it in ("in", "ours", "usual"))
        write_model(model, width=96, layers=2)
        narrow(model, ours)
        narrow_with_pytorch(model, usual)
        check_equal(ours, usual)
        print(f"{model.stat().st_size} bytes of weights became {ours.stat().st_size}")
