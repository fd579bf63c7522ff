"""Cuts a batch of images into patches, as a vision transformer does, and puts them back."""

import numpy as np

import restride

images = np.random.default_rng(0).integers(0, 256, (8, 3, 224, 224), dtype=np.uint8)

to_patches = restride.Pattern("b c (h p) (w q) -> b (h w) (p q c)", p=16, q=16)
patches = restride.rearrange(images, to_patches)
print(f"{images.shape} became {patches.shape}")

# Patch 1 of image 0 is the second square of the top row, with its channels last.
assert np.array_equal(patches[0, 1], images[0, :, :16, 16:32].transpose(1, 2, 0).ravel())

to_images = to_patches.inverse(images.shape)
print(f"and {to_images!r} undoes that")
assert np.array_equal(restride.rearrange(patches, to_images), images)
