"""Makes a training batch of video clips: a random crop and flip, BGR to RGB, and normalised planes.

OpenCV decodes the frames. After that, each pixel moves once, straight to its place in the batch.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

import restride

FRAMES, SIDE = 16, 224
SCALE, BIAS = 1 / 57.5, -2.0

Frames = list[NDArray[np.uint8]]


def decode(path: Path) -> Frames:
    """Every second frame, as BGR pixels."""
    video, frames = cv2.VideoCapture(path), []
    for _ in range(FRAMES):
        frames.append(video.read()[1])
        video.grab()
    return frames


def choose(frames: Frames) -> tuple[slice, slice, bool]:
    """The rows and columns to keep, and whether to mirror them. A clip's frames share these."""
    top, left = (random.randint(0, size - SIDE) for size in frames[0].shape[:2])
    return slice(top, top + SIDE), slice(left, left + SIDE), random.random() < 0.5


def batch(videos: list[Frames]) -> torch.Tensor:
    clips = []
    for frames in videos:
        rows, columns, is_mirrored = choose(frames)
        clip = restride.Lazy.stack(frames)[:, rows, columns, ::-1]
        clips.append(clip.flip(2) if is_mirrored else clip)
    planes = restride.Lazy.stack(clips).rearrange("b t h w c -> b c t h w")
    return restride.astype(planes, torch.float32, scale=SCALE, bias=BIAS)


def batch_with_opencv(videos: list[Frames]) -> torch.Tensor:
    """Each plane is finished while it is in the cache."""
    result = np.empty((len(videos), 3, FRAMES, SIDE, SIDE), np.float32)
    for clip, frames in zip(result, videos, strict=True):
        rows, columns, is_mirrored = choose(frames)
        for time, frame in enumerate(frames):
            for channel, plane in enumerate(cv2.split(frame[rows, columns])[::-1]):
                plane = cv2.flip(plane, 1) if is_mirrored else plane
                cv2.addWeighted(plane, SCALE, plane, 0, BIAS, clip[channel, time], cv2.CV_32F)
    return torch.from_numpy(result)


def write_video(path: Path, seed: int) -> Path:
    """A pan over patches of colour, at 340 x 256, as is usual for Kinetics."""
    patches = np.random.default_rng(seed).integers(256, size=(32, 64, 3), dtype=np.uint8)
    scene = cv2.resize(patches, (512, 256))
    video = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 30, (340, 256))
    for time in range(2 * FRAMES):
        video.write(scene[:, 3 * time : 3 * time + 340])
    video.release()
    return path


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        videos = [decode(write_video(Path(folder, f"{nth}.mp4"), nth)) for nth in range(4)]
    random.seed(0)
    ours = batch(videos)
    random.seed(0)
    torch.testing.assert_close(ours, batch_with_opencv(videos))
    print(f"{len(videos)} videos became a batch of shape {tuple(ours.shape)}")
