"""Batches of small parts, and calls on small tensors."""

from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from timing import contest, report

import restride
from restride import Lazy


def compare_crops(rounds: int) -> None:
    """256 small images, each padded by 4, cropped and flipped at random, and normalised."""
    random = np.random.default_rng(0)
    images = random.integers(256, size=(5000, 32, 32, 3), dtype=np.uint8)
    picks, (tops, lefts) = random.integers(5000, size=256), random.integers(9, size=(2, 256))
    flips = random.random(256) < 0.5
    scale, bias = random.random((2, 3, 1, 1), np.float32) / 255
    widths = ((0, 0), (4, 4), (4, 4), (0, 0))
    choices = list(zip(*(it.tolist() for it in (picks, tops, lefts, flips)), strict=True))

    def ours() -> Any:
        padded = restride.lazy(images).pad(widths)
        crops = [
            crop.flip(1) if flip else crop
            for pick, top, left, flip in choices
            for crop in [padded[pick, top : top + 32, left : left + 32]]
        ]
        planes = Lazy.stack(crops).permute(0, 3, 1, 2)
        return restride.astype(planes, "f4", scale=scale, bias=bias, threads=1)

    def theirs() -> Any:
        windows = sliding_window_view(np.pad(images[picks], widths), (32, 32), (1, 2))
        crops = windows[np.arange(256), tops, lefts]
        crops[flips] = crops[flips, :, :, ::-1]
        planes = crops.astype("f4", order="C")
        planes *= scale
        planes += bias
        return planes

    report("256 padded crops", contest(ours, theirs, rounds), "vectorised NumPy", 0.5)


def compare_tokens(rounds: int) -> None:
    random = np.random.default_rng(0)
    arrays = [random.integers(50_000, size=size) for size in random.integers(20, 512, 64)]
    tensors = [torch.from_numpy(array) for array in arrays]

    def theirs() -> Any:
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)

    for kind, parts in [("arrays", arrays), ("tensors", tensors)]:

        def ours(parts: Any = parts) -> Any:
            return restride.stack(parts, pad=0, threads=1)

        report(f"64 {kind} of tokens", contest(ours, theirs, rounds), "pad_sequence", 1)


def compare_tensors(rounds: int) -> None:
    table, rows = torch.arange(64.0).reshape(8, 8), torch.tensor([5, 0, 3])
    four = [table.clone() for _ in range(4)]
    for name, ours, theirs in [
        ("astype", lambda: restride.astype(table, torch.half), lambda: table.to(torch.half)),
        ("stack", lambda: restride.stack(four), lambda: torch.stack(four)),
        ("take", lambda: restride.take(table, rows, 0), lambda: table.index_select(0, rows)),
    ]:
        report(f"{name} of small tensors", contest(ours, theirs, rounds), "PyTorch", 3)


def compare(rounds: int) -> None:
    torch.set_num_threads(1)
    compare_crops(rounds)
    compare_tokens(rounds)
    compare_tensors(rounds)
