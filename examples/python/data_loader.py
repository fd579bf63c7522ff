"""A PyTorch DataLoader over JPEG files, with a random crop, a resize and a flip.

The workers decode and resize with OpenCV, and return bytes, which are a quarter as much to send as
floats. The main process makes normalised planes of each batch, in one pass.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset

import restride

SIDE = 224
MEAN = torch.tensor([124.0, 116.0, 104.0]).reshape(3, 1, 1)
DEVIATION = torch.tensor([58.0, 57.0, 57.5]).reshape(3, 1, 1)
SCALE, BIAS = 1 / DEVIATION, -MEAN / DEVIATION


class Photos(Dataset[NDArray[np.uint8]]):
    """Each sample is bytes of shape (SIDE, SIDE, 3)."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> NDArray[np.uint8]:
        photo = cv2.imread(self.paths[index], cv2.IMREAD_COLOR_RGB)
        side = round(min(photo.shape[:2]) * random.uniform(0.5, 1))
        top, left = (random.randint(0, size - side) for size in photo.shape[:2])
        crop = cv2.resize(photo[top : top + side, left : left + side], (SIDE, SIDE))
        return np.asarray(cv2.flip(crop, 1) if random.random() < 0.5 else crop)


def normalise(pixels: torch.Tensor) -> torch.Tensor:
    return restride.astype(pixels.permute(0, 3, 1, 2), torch.float32, scale=SCALE, bias=BIAS)


def normalise_with_pytorch(pixels: torch.Tensor) -> torch.Tensor:
    return pixels.permute(0, 3, 1, 2).contiguous().float().mul_(SCALE).add_(BIAS)


def write_photos(folder: Path, count: int) -> Iterator[Path]:
    """Patches of colour with a grain, in the usual sizes of ImageNet's files."""
    rng = np.random.default_rng(0)
    for nth in range(count):
        patches = rng.integers(224, size=(24, 24, 3), dtype=np.uint8)
        photo = cv2.resize(patches, (500, 375) if nth % 4 else (375, 500))
        photo += rng.integers(32, size=(*photo.shape[:2], 1), dtype=np.uint8)
        cv2.imwrite(path := folder / f"{nth}.jpg", photo, (cv2.IMWRITE_JPEG_QUALITY, 90))
        yield path


if __name__ == "__main__":
    cv2.setNumThreads(0)  # The workers already keep the cores busy.
    with TemporaryDirectory() as folder:
        photos = Photos(list(write_photos(Path(folder), 32)))
        for pixels in DataLoader(photos, batch_size=16, shuffle=True, num_workers=1):
            batch = normalise(pixels)
            assert torch.equal(batch, normalise_with_pytorch(pixels))
    print(f"{len(photos)} JPEG files became batches of shape {tuple(batch.shape)}")
