"""Writes the sample files beside this script. It needs NumPy."""

from pathlib import Path

import numpy as np


def image() -> np.ndarray:
    """48 x 64 RGB pixels: red rises to the right, green downwards, and a disc is blue."""
    y, x = np.mgrid[:48, :64]
    disc = (y - 16) ** 2 + (x - 20) ** 2 < 10**2
    return np.stack([4 * x, 5 * y, 255 * disc], axis=-1).astype(np.uint8)


def frames() -> np.ndarray:
    """12 frames of 24 x 32 pixels, in which a spot crosses row 12 from left to right."""
    t, y, x = np.mgrid[:12, :24, :32]
    spot = np.maximum(0, 900 - 10 * ((y - 12) ** 2 + (x - 4 - 2 * t) ** 2))
    return (100 + spot).astype("<u2")


if __name__ == "__main__":
    np.save(Path(__file__).with_name("image.npy"), image())
    np.save(Path(__file__).with_name("frames.npy"), frames())
