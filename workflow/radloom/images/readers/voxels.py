"""What NIfTI, NRRD and MetaImage share: an array that runs x, y, z, and an affine."""

import gzip
import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Geometry, Image, check_length, check_size, from_samples
from radloom.images.readers.options import Wanted
from radloom.images.turns import to_axial

GZIP = b"\x1f\x8b"
LPS_TO_RAS = np.array([-1, -1, 1])
BEST_DEFLATE_RATIO = 1032
SPARSE_RATIO, SPARSE_BYTES = 50, 1 << 25  # what packs so well and is so large is mostly zeros
CHUNK = 1 << 20


def inflate(packed: bytes | memoryview, length: int) -> Array:
    """The first `length` bytes of a gzip or zlib stream."""
    import imagecodecs

    check_length((length,), 1, len(packed) * BEST_DEFLATE_RATIO)
    is_gzip = packed[:2] == GZIP
    if not (is_gzip and length > max(SPARSE_BYTES, SPARSE_RATIO * len(packed))):
        whole = np.empty(length, np.uint8)
        decode: Any = imagecodecs.gzip_decode if is_gzip else imagecodecs.deflate_decode
        try:  # libdeflate is three times as fast as zlib, but takes only one stream of a known length
            if len(decode(packed, out=whole)) == length:
                return whole
        except imagecodecs.DeflateError:
            if not is_gzip:
                raise
    whole, stream = np.zeros(length, np.uint8), gzip.GzipFile(fileobj=io.BytesIO(packed))
    for start in range(0, length, CHUNK):
        part = np.frombuffer(stream.read(min(CHUNK, length - start)), np.uint8)
        check_length((min(CHUNK, length - start),), 1, len(part))
        if part.any():  # zeros that are never written take no memory
            whole[start : start + CHUNK] = part
    stream.read(1)  # at the stream's end, this checks its sum
    return whole


def array_in(
    buffer: bytes | memoryview | Array, dtype: np.dtype, shape: Sequence[int], offset: int = 0
) -> Array:
    """Without a copy. The first axis runs fastest."""
    check_length(tuple(shape), dtype.itemsize, len(buffer) - offset)
    return np.frombuffer(buffer, dtype, math.prod(shape), offset).reshape(shape, order="F")


def check_shape(shape: Sequence[int]) -> None:
    """Of x, y, z and any further axes, before decoding."""
    check_size(math.prod(shape[:1]), math.prod(shape[1:2]), math.prod(shape[2:]))


def one_volume(voxels: Array, wanted: Wanted) -> Array:
    """As (x, y, z). Any further axes count volumes."""
    volumes = voxels.reshape(*(*voxels.shape, 1, 1)[:3], -1, order="F")
    if volumes.shape[3] == 1:
        return volumes[..., 0]
    return volumes[..., wanted.pick([f"volume {at + 1}" for at in range(volumes.shape[3])])].copy("F")


def upright(samples: Array, affine: Array, format: str, geometry: Geometry, colour: bool = True) -> Image:
    """From (x, y, z, channels) and its affine to RAS millimetres, as axial slices."""
    if not np.isfinite(affine).all() or not np.linalg.det(affine):
        raise BadImage(
            "its header gives its voxels no size, or no direction; save it again with its geometry"
        )
    image, turn = from_samples(samples, format, colour=colour), to_axial(affine, samples.shape)
    image.stand_upright(turn)
    check_size(*image.shape[1:])
    image.affine, image.geometry = turn.carry(affine, samples.shape), geometry
    image.round_voxel_size()
    return image


def affine_of(steps: Array, origin: Array, to_ras: Array) -> Array:
    """`steps` has a row for each axis of the array. A picture may have only two, of two numbers."""
    axes = np.zeros((3, 3))
    axes[: steps.shape[0], : steps.shape[1]] = steps
    if len(steps) == 2:
        normal = np.cross(axes[0], axes[1])
        axes[2] = normal / np.linalg.norm(normal)
    affine = np.eye(4)
    affine[:3, :3], affine[: len(origin), 3] = axes.T, origin
    affine[:3] *= to_ras[:, None]
    return affine
