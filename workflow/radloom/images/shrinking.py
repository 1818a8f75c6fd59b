"""Quick resizing, for the small pictures that stand for an image."""

import numpy as np
import PIL.Image

from radloom.base import Array


def resize(plane: Array, shape: tuple[int, ...], reducing_gap: int = 3) -> Array:
    """Linear and anti-aliased. Blocks of pixels are first averaged, down to `reducing_gap` times `shape`."""
    picture = PIL.Image.fromarray(plane)
    return np.asarray(
        picture.resize((shape[1], shape[0]), PIL.Image.Resampling.BILINEAR, reducing_gap=reducing_gap)
    )
