"""NumPy arrays: (rows, columns), (rows, columns, up to 4 channels), or (slices, rows, columns)."""

import io

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image, check_length, check_size, from_samples


def _layout(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape as (slices, rows, columns, channels)."""
    if len(shape) == 2:
        shape = (1, *shape, 1)
    elif len(shape) == 3:
        shape = (1, *shape) if shape[2] <= 4 else (*shape, 1)
    elif len(shape) != 4:
        raise BadImage(f"an array of shape {shape} is neither an image nor a volume")
    check_size(shape[1], shape[2], shape[0])
    return shape


def from_array(array: Array) -> Image:
    samples = array.reshape(_layout(array.shape))
    return from_samples(samples, "NumPy", colour=samples.shape[3] != 2)


def read(data: bytes) -> Image:
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
    check_length(_layout(shape), dtype.itemsize, len(data))
    return from_array(np.load(io.BytesIO(data), allow_pickle=False))
