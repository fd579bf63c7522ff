"""A PyTorch DataLoader over decoded photos: random crop, flip, normalise and batch.

Each sample is only a description, a `Lazy`. The pixels move once, when the batch is made.
"""

import random

import torch
from torch.utils.data import DataLoader, Dataset

import restride

SIDE = 224
MEAN = torch.tensor([124.0, 116.0, 104.0]).reshape(3, 1, 1)
DEVIATION = torch.tensor([58.0, 57.0, 57.5]).reshape(3, 1, 1)
SCALE, BIAS = 1 / DEVIATION, -MEAN / DEVIATION


class Photos(Dataset[restride.Lazy]):
    """Each photo is bytes of shape (height, width, 3), as a decoder leaves it."""

    def __init__(self, photos: list[torch.Tensor]) -> None:
        self.photos = photos

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> restride.Lazy:
        photo = self.photos[index]
        top, left = (random.randint(0, size - SIDE) for size in photo.shape[:2])
        crop: restride.Lazy = restride.lazy(photo)[top : top + SIDE, left : left + SIDE]
        return crop.flip(1) if random.random() < 0.5 else crop


def collate(crops: list[restride.Lazy]) -> torch.Tensor:
    planes = restride.Lazy.stack(crops).permute((0, 3, 1, 2))
    return restride.astype(planes, torch.float32, scale=SCALE, bias=BIAS)


class UsualPhotos(Photos):
    """The same samples by PyTorch's own operations, for its default way of making a batch."""

    def __getitem__(self, index: int) -> torch.Tensor:
        photo = self.photos[index]
        top, left = (random.randint(0, size - SIDE) for size in photo.shape[:2])
        crop = photo[top : top + SIDE, left : left + SIDE].permute(2, 0, 1).contiguous()
        crop = crop.flip(2) if random.random() < 0.5 else crop
        return crop.float().mul_(SCALE).add_(BIAS)


def random_photos(count: int) -> list[torch.Tensor]:
    """The shorter side of each is 256, as is usual for ImageNet."""
    shapes = [(256, 256 + nth * 7 % 128)[:: 1 if nth % 4 else -1] for nth in range(count)]
    return [torch.randint(256, (*shape, 3), dtype=torch.uint8) for shape in shapes]


if __name__ == "__main__":
    photos = random_photos(32)
    random.seed(0)
    batches = list(DataLoader(Photos(photos), batch_size=16, collate_fn=collate))
    random.seed(0)
    for ours, usual in zip(batches, DataLoader(UsualPhotos(photos), batch_size=16), strict=True):
        assert torch.equal(ours, usual)
    print(f"{len(photos)} photos became {len(batches)} batches of shape {tuple(batches[0].shape)}")
