"""Small changes of a mask, such as another reader might have made."""

import zlib
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from radloom.base import Array
from radloom.images.boxes import box_around, widened

KINDS = ("grown", "shrunk", "shifted", "redrawn")
WAVE = 0.25  # the width of a redrawn outline's bumps, as a share of the region's radius
BISECTIONS = 10


def perturbed(mask: Array, voxel_size: Array, dice: float, seed: int) -> Iterator[Array]:
    """One mask of each of `KINDS`, whose overlap with this one is as near `dice` as its voxels allow.

    `mask` is (slices, rows, columns), and not empty. The random changes are seeded by its shape too, so
    that they differ between cases, but not between scans that share a mask.
    """
    tight = box_around(mask)
    longest = max((side.stop - side.start) * step for side, step in zip(tight, voxel_size, strict=True))
    reach = (1 - dice) * longest  # no border has to move farther
    box = widened(tight, tuple(int(reach / step) + 2 for step in voxel_size), mask.shape)
    axes = [axis for axis, size in enumerate(mask.shape) if size > 1]
    inside, steps = mask[box].reshape([mask[box].shape[axis] for axis in axes]), voxel_size[axes]
    random = np.random.default_rng([seed, zlib.crc32(np.packbits(mask[tight]).data)])

    radius = (inside.sum() * steps.prod()) ** (1 / len(axes)) / 2
    waves = ndimage.gaussian_filter(random.standard_normal(inside.shape, np.float32), WAVE * radius / steps)
    # Along a straight side all voxels are equally near. The waves say which go first, or it would fray.
    distance = _signed_distance(inside, steps) * (1 + 0.01 * waves / np.abs(waves).max())
    direction = random.normal(size=len(axes))
    for region in (
        _moved(inside, distance, np.ones_like(waves), dice),
        _moved(inside, distance, -np.ones_like(waves), dice),
        _shifted(inside, distance, direction / np.linalg.norm(direction) * reach / steps, dice),
        _moved(inside, distance, waves - np.median(waves[inside]), dice),
    ):
        changed = np.zeros_like(mask)
        changed[box] = region.reshape(mask[box].shape)
        yield changed


def _signed_distance(inside: Array, steps: Array) -> Array:
    """From the border, negative inside. It is smoothed, so that it does not jump a voxel at a time."""
    framed = np.pad(inside, 1)
    exact = ndimage.distance_transform_edt(~framed, steps) - ndimage.distance_transform_edt(framed, steps)
    exact = (exact - np.sign(exact) * steps.min() / 2)[(slice(1, -1),) * inside.ndim].astype(np.float32)
    return np.asarray(np.copysign((exact + ndimage.gaussian_filter(exact, steps.min() / steps)) / 2, exact))


def _shifted(inside: Array, distance: Array, farthest: Array, dice: float) -> Array:
    """By the share of `farthest` that bisection finds, which need be no whole voxel. The size is kept."""
    size, low, high = int(inside.sum()), 0.0, 1.0
    for _ in range(BISECTIONS):
        share = (low + high) / 2
        depth = ndimage.shift(distance, share * farthest, order=1, mode="nearest")
        deepest = np.argpartition(depth, size - 1, axis=None)[:size]
        low, high = (share, high) if inside.flat[deepest].mean() > dice else (low, share)
    shifted = np.zeros_like(inside)
    shifted.flat[deepest] = True
    return shifted


def _moved(inside: Array, distance: Array, speed: Array, dice: float) -> Array:
    """The border moves outwards at `speed`. At least one voxel changes, if any can, and one stays."""
    passed = np.flatnonzero(np.where(inside, speed < 0, speed > 0))
    in_turn = passed[np.argsort(np.abs(distance.flat[passed] / speed.flat[passed]), kind="stable")]
    was_inside, size = inside.flat[in_turn], inside.sum()
    lost, gained = np.cumsum(was_inside), np.cumsum(~was_inside)
    overlaps = (2 * (size - lost) / (2 * size - lost + gained))[lost < size]
    moved = inside.copy()
    if len(overlaps):
        flipped = in_turn[: np.abs(overlaps - dice).argmin() + 1]
        moved.flat[flipped] = ~inside.flat[flipped]
    return moved
