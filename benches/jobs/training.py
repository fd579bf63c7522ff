"""The jobs of data_loader.py and video_clips.py, beside other ways to make the same batches."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import cv2
import data_loader
import numpy as np
import torch
import video_clips
from data_loader import BIAS, SCALE
from torch.utils.data import DataLoader

PHOTOS, BATCH, CLIPS = 256, 64, 8
CORES = cv2.getNumberOfCPUs()
OURS = "restride"
OPENCV = "A loop over planes, with OpenCV"
PYTORCH = "PyTorch's operations"
EACH_SAMPLE = "The same, on each sample as it is loaded"
UNFINISHED = "Only decoding and resizing"

Seconds = dict[str, float]
"""For one batch, by the name of the way."""
Epoch = Callable[[], Iterator[torch.Tensor]]


def check_equal(ways: dict[str, Epoch]) -> None:
    """Each first batch must be dense, and hold the same crops."""
    firsts = []
    for epoch in ways.values():
        random.seed(0)
        torch.manual_seed(0)
        firsts.append(next(epoch()))
    for first in firsts:
        torch.testing.assert_close(first, firsts[0], check_stride=True)


def take_turns(ways: dict[str, Epoch], rounds: int) -> Seconds:
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(rounds):
        for name, epoch in ways.items():
            start = time.perf_counter()
            batches = sum(1 for _ in epoch())
            samples[name].append((time.perf_counter() - start) / batches)
    return {name: median(its) for name, its in samples.items()}


class FloatPhotos(data_loader.Photos):
    """Each sample is finished in its worker, as torchvision's transforms do it."""

    def __getitem__(self, index: int) -> Any:
        pixels = torch.from_numpy(super().__getitem__(index))
        return pixels.permute(2, 0, 1).contiguous().float().mul_(SCALE).add_(BIAS)


def normalise_with_opencv(pixels: torch.Tensor) -> torch.Tensor:
    """Each plane is finished while it is in the cache, and NumPy's memory has huge pages."""
    batch = np.empty(pixels.permute(0, 3, 1, 2).shape, np.float32)
    factors = list(zip(SCALE.ravel().tolist(), BIAS.ravel().tolist(), strict=True))
    for photo, sample in zip(pixels.numpy(), batch, strict=True):
        for plane, out, (scale, bias) in zip(cv2.split(photo), sample, factors, strict=True):
            cv2.addWeighted(plane, scale, plane, 0, bias, out, cv2.CV_32F)
    return torch.from_numpy(batch)


def photos(paths: list[Path], workers: int, rounds: int) -> Seconds:
    def epoch(dataset: Any, finish: Callable[[torch.Tensor], torch.Tensor] | None = None) -> Epoch:
        loader = DataLoader(dataset, BATCH, num_workers=workers, persistent_workers=workers > 0)
        return partial(map, finish, loader) if finish else partial(iter, loader)

    # Each worker gets several batches, so that starting and ending an epoch weigh little.
    paths = paths * max(1, round(1.5 * workers))
    ways = {
        OURS: epoch(data_loader.Photos(paths), data_loader.normalise),
        OPENCV: epoch(data_loader.Photos(paths), normalise_with_opencv),
        PYTORCH: epoch(data_loader.Photos(paths), data_loader.normalise_with_pytorch),
        EACH_SAMPLE: epoch(FloatPhotos(paths)),
    }
    # A library's own threads would only take the cores from the workers.
    cv2.setNumThreads(0)
    torch.set_num_threads(1 if workers else CORES)
    check_equal(ways)
    ways[UNFINISHED] = epoch(data_loader.Photos(paths))
    take_turns(ways, 1)
    seconds = take_turns(ways, rounds)
    cv2.setNumThreads(CORES)
    torch.set_num_threads(CORES)
    return seconds


def clips_with_pytorch(videos: list[video_clips.Frames]) -> torch.Tensor:
    side = video_clips.SIDE
    batch = torch.empty(len(videos), 3, video_clips.FRAMES, side, side)
    for clip, frames in zip(batch, videos, strict=True):
        rows, columns, is_mirrored = video_clips.choose(frames)
        pixels = torch.from_numpy(np.stack([frame[rows, columns] for frame in frames]))
        planes = pixels.permute(3, 0, 1, 2).contiguous().flip((0, 3) if is_mirrored else (0,))
        clip.copy_(planes).mul_(video_clips.SCALE).add_(video_clips.BIAS)
    return batch


def clips(load: Callable[[], list[video_clips.Frames]], rounds: int) -> Seconds:
    def epoch(batch: Callable[[list[video_clips.Frames]], torch.Tensor]) -> Epoch:
        return lambda: (batch(load()) for _ in range(4))

    ways = {
        OURS: epoch(video_clips.batch),
        OPENCV: epoch(video_clips.batch_with_opencv),
        PYTORCH: epoch(clips_with_pytorch),
    }
    check_equal(ways)
    return take_turns(ways, rounds)


def time_photos(folder: Path, rounds: int) -> dict[str, Seconds]:
    paths = list(data_loader.write_photos(folder, PHOTOS))
    return {"No workers": photos(paths, 0, rounds), "With workers": photos(paths, CORES, rounds)}


def time_clips(folder: Path, rounds: int) -> dict[str, Seconds]:
    paths = [video_clips.write_video(folder / f"{nth}.mp4", nth) for nth in range(CLIPS)]

    def decode() -> list[video_clips.Frames]:
        return [video_clips.decode(path) for path in paths]

    decoded = decode()
    return {
        "From MP4 files": clips(decode, rounds),
        "From decoded frames": clips(lambda: decoded, rounds),
    }
