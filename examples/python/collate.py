"""Photos to a training batch: crop, flip, pad, normalise and stack, in one pass."""

import numpy as np

import restride

MEAN, DEVIATION = np.array([124.0, 116.0, 104.0]), np.array([58.0, 57.0, 57.5])

rng = np.random.default_rng(0)
photos = [rng.integers(0, 256, (rng.integers(230, 300), 256, 3), np.uint8) for _ in range(16)]


def augmented(photo: np.ndarray) -> restride.Lazy:
    top, left = rng.integers(0, 12, 2)
    padded = restride.lazy(photo).pad(((4, 4), (4, 4), (0, 0)), "reflect")
    crop = padded[top : top + 224, left : left + 224]
    crop = crop.flip(1) if rng.random() < 0.5 else crop
    normalised = crop.astype(np.float32, scale=1 / DEVIATION, bias=-MEAN / DEVIATION)
    return normalised.rearrange("h w c -> c h w")


batch = np.empty((len(photos), 3, 224, 224), np.float32)
restride.stack([augmented(photo) for photo in photos], out=batch)
print(f"{len(photos)} photos became a batch of shape {batch.shape}, with mean {batch.mean():.2f}")
