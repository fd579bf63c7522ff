"""The job of examples/python/data_loader.py, beside each way to spell it in PyTorch."""

import random
import time
from statistics import median
from typing import Any

import data_loader as example
import torch
from torch.utils.data import DataLoader, Dataset, default_collate

PHOTOS, BATCH = 1024, 64
TARGET = 2.5


class Crops(Dataset[torch.Tensor]):
    """Leaves the conversion to the batch, so that only bytes are stacked."""

    def __init__(self, photos: list[torch.Tensor], as_planes: bool) -> None:
        self.photos, self.as_planes = photos, as_planes

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> torch.Tensor:
        photo, side = self.photos[index], example.SIDE
        top, left = (random.randint(0, size - side) for size in photo.shape[:2])
        crop = photo[top : top + side, left : left + side].permute(2, 0, 1)
        crop = crop.contiguous() if self.as_planes else crop
        return crop.flip(2) if random.random() < 0.5 else crop


def normalise_batch(crops: list[torch.Tensor]) -> torch.Tensor:
    return torch.stack(crops).float().mul_(example.SCALE).add_(example.BIAS)


def normalise_into_batch(crops: list[torch.Tensor]) -> torch.Tensor:
    """Each sample is finished while it is still in the cache."""
    batch = torch.empty(len(crops), *crops[0].shape)
    for crop, sample in zip(crops, batch, strict=True):
        sample.copy_(crop).mul_(example.SCALE).add_(example.BIAS)
    return batch


def ways(photos: list[torch.Tensor]) -> dict[str, tuple[Any, Any]]:
    return {
        "restride": (example.Photos(photos), example.collate),
        "PyTorch, each sample": (example.UsualPhotos(photos), default_collate),
        "PyTorch, the batch at once": (Crops(photos, True), normalise_batch),
        "PyTorch, the batch at once from views": (Crops(photos, False), normalise_batch),
        "PyTorch, each sample into the batch": (Crops(photos, True), normalise_into_batch),
    }


def seconds_a_batch(loader: DataLoader[Any]) -> float:
    start = time.perf_counter()
    batches = sum(1 for _ in loader)
    return (time.perf_counter() - start) / batches


def compare(rounds: int) -> None:
    chosen = ways(example.random_photos(PHOTOS))
    firsts = []
    for dataset, collate in chosen.values():
        random.seed(0)
        firsts.append(next(iter(DataLoader(dataset, BATCH, collate_fn=collate))))
    if not all(torch.equal(first, firsts[0]) and first.is_contiguous() for first in firsts):
        raise SystemExit("the loaders disagree")

    print(f"\nA DataLoader, in batches of {BATCH} photos\n")
    print("| Workers | Way | Milliseconds a batch |\n|--:|---|--:|")
    seconds = {}
    for workers in (0, torch.get_num_threads()):
        options = {"num_workers": workers, "persistent_workers": workers > 0}
        loaders = {
            name: DataLoader(dataset, BATCH, collate_fn=collate, **options)
            for name, (dataset, collate) in chosen.items()
        }
        # The first round starts the workers, and does not count.
        turns = [[seconds_a_batch(it) for it in loaders.values()] for _ in range(rounds + 1)][1:]
        for name, samples in zip(loaders, zip(*turns, strict=True), strict=True):
            seconds[workers, name] = median(samples)
            print(f"| {workers} | {name} | {1e3 * median(samples):.1f} |", flush=True)
    ours = min(it for (_, name), it in seconds.items() if name == "restride")
    theirs = min(it for (_, name), it in seconds.items() if name != "restride")
    print(f"\nAt its best, restride is {theirs / ours:.2f} times as fast. The target is {TARGET}.")
