"""Batches of small parts, and calls on small tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from timing import Row, contest, report

import restride
from restride import Lazy


def compare_crops(rounds: int) -> Iterator[Row]:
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

    yield report(
        "256 images of 32 x 32, each padded, cropped, flipped and normalised",
        contest(ours, theirs, rounds),
        "NumPy",
        0.5,
    )


def compare_tokens(rounds: int) -> Iterator[Row]:
    random = np.random.default_rng(0)
    arrays = [random.integers(50_000, size=size) for size in random.integers(20, 512, 64)]
    tensors = [torch.from_numpy(array) for array in arrays]

    def theirs() -> Any:
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)

    for kind, parts in [("arrays", arrays), ("tensors", tensors)]:

        def ours(parts: Any = parts) -> Any:
            return restride.stack(parts, pad=0, threads=1)

        yield report(
            f"`stack` of 64 {kind} of tokens, with `pad=0`",
            contest(ours, theirs, rounds),
            "`pad_sequence`",
            1,
        )


def compare_tensors(rounds: int) -> Iterator[Row]:
    table, rows = torch.arange(64.0).reshape(8, 8), torch.tensor([5, 0, 3])
    four = [table.clone() for _ in range(4)]
    for name, ours, theirs in [
        ("astype", lambda: restride.astype(table, torch.half), lambda: table.to(torch.half)),
        ("stack", lambda: restride.stack(four), lambda: torch.stack(four)),
        ("take", lambda: restride.take(table, rows, 0), lambda: table.index_select(0, rows)),
    ]:
        yield report(f"`{name}` of 8x8 tensors", contest(ours, theirs, rounds), "PyTorch", 3)


def compare(rounds: int) -> Iterator[Row]:
    torch.set_num_threads(1)
    yield from compare_crops(rounds)
    yield from compare_tokens(rounds)
    yield from compare_tensors(rounds)
