"""Maps that answer to lesions, and need no download: masses, stars, specks, and one-sided brightness.

Lengths are in 256ths of the picture's longer side, so that they follow the anatomy and not the file's size.
"""

import itertools
from collections.abc import Iterator
from functools import cache, reduce

import cv2
import numpy as np

from radloom.base import Array
from radloom.features.frames import dilate, erode
from radloom.features.tiles.frame import Frame, resample

SIDE = 256
SCALES = (1, 2, 4, 8, 16, 32)  # Gaussian σ
RINGS = (4, 7, 12, 20)  # radii
COMPASS = np.array([(np.sin(angle), np.cos(angle)) for angle in np.arange(8) * np.pi / 4])
LINES = [line.astype(np.uint8) for line in (np.eye(5), np.eye(5)[::-1], np.ones((1, 5)), np.ones((5, 1)))]
TILE, FEWEST_TILES, MOST_TILES = 8, 16, 64  # pixels of the picture; tiles along its longer side


def make_tiles(frame: Frame) -> Array:
    grid = frame.shape_at(np.clip(frame.side / TILE, FEWEST_TILES, MOST_TILES))
    return frame.tiles(describe_tiles(frame, grid))


def describe_tiles(frame: Frame, grid: tuple[int, int]) -> Array:
    """(rows, columns, features): each map as it is, and again against the rest of its own picture."""
    image = resample(frame.pixels, frame.shape_at(SIDE))
    tissue = resample(frame.tissue, image.shape)
    ordered = np.sort(image[frame.on_tissue(image.shape)])
    level = ordered[len(ordered) // 2]
    smooth = _smoothed(image - level, tissue)
    each = itertools.chain(
        _brightness(smooth, ordered - level, float(level) - frame.black),
        _blobs(smooth),
        _surround(smooth),
        _mirror(smooth),
        _convergence(frame, smooth),
        _texture(frame, smooth),
        _grain(frame, smooth[8].shape),
        _specks(frame, smooth[8].shape),
    )
    maps = np.dstack([resample(values, grid) for values in each])
    own = maps[frame.on_tissue(grid)]
    relative = (maps - own.mean(axis=0)) / (own.std(axis=0) + np.float32(1e-3))
    return np.dstack([maps, relative, *(resample(values, grid) for values in _place(tissue))])


def _blur(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma)


def _squash(values: Array, unit: float) -> Array:
    """asinh(values / unit): linear up to about `unit`, and logarithmic beyond. `np.arcsinh` is far slower."""
    size = np.abs(values) * np.float32(1 / unit)
    size += np.sqrt(size * size + 1)
    # Not `cv2.log`: once it has run with IPP, it returns garbage without.
    return np.asarray(np.copysign(np.log(size), values))


def _smoothed(image: Array, tissue: Array) -> dict[int, Array]:
    """Means over the tissue alone. The smoother ones are kept smaller, by `_step`."""
    pair, smooth = np.dstack([image * tissue, tissue]), {}
    for sigma in SCALES:
        shape = tuple(-(-size // _step(sigma)) for size in image.shape)
        sums = _blur(resample(pair, shape), sigma / _step(sigma))
        smooth[sigma] = sums[..., 0] / (sums[..., 1] + np.float32(1e-3))
    return smooth


def _step(sigma: int) -> int:
    return min(max(1, sigma // 2), 4)


def _slope(values: Array, down: int, across: int) -> Array:
    """A derivative, per pixel."""
    return cv2.Sobel(values, cv2.CV_32F, across, down, scale=1 / 8 if down + across == 1 else 1 / 4)


def _line_direction(values: Array) -> tuple[Array, Array]:
    """From the Hessian: a line's strength times the cosine, and the sine, of twice its angle."""
    return _slope(values, 0, 2) - _slope(values, 2, 0), 2 * _slope(values, 1, 1)


def _brightness(smooth: dict[int, Array], ordered: Array, level: float) -> Iterator[Array]:
    yield from smooth.values()
    quantiles = np.linspace(0, 1, 65)
    steps = ordered[(quantiles * (len(ordered) - 1)).astype(int)]
    yield np.interp(smooth[4], steps, quantiles).astype(np.float32)
    for sigma in (2, 8):
        yield _squash(smooth[sigma], 0.3 * max(level, 0.05))  # relative to the tissue, not to its range
    half = resample(smooth[1], smooth[4].shape)
    for width in (3, 5, 9):  # plateaus: what is bright, or dark, throughout
        yield erode(half, width)
        yield dilate(half, width)


def _blobs(smooth: dict[int, Array]) -> Iterator[Array]:
    for fine, coarse in itertools.pairwise(SCALES):
        values, sigma = smooth[fine], fine / _step(fine)
        if fine > 1:
            yield _squash(values - resample(smooth[coarse], values.shape), 0.03)
        yy, xx, xy = (_slope(values, *order) * sigma**2 for order in ((2, 0), (0, 2), (1, 1)))
        middle, spread = (yy + xx) / 2, cv2.magnitude((yy - xx) / 2, xy)
        yield _squash(middle + spread, 0.02)  # the Hessian's eigenvalues
        yield _squash(middle - spread, 0.02)
        yield _squash(cv2.magnitude(_slope(values, 1, 0), _slope(values, 0, 1)) * sigma, 0.02)


def _surround(smooth: dict[int, Array]) -> Iterator[Array]:
    """The centre against eight places on a ring. A mass is brighter than all of them, and a vessel is not."""
    rows, columns = smooth[4].shape
    for sigma, radius in ((1, 2), (2, 4), (4, 7), (4, 12), (8, 20)):
        values = resample(smooth[sigma], (rows, columns))
        padded = np.pad(values, radius, "edge")
        corners = (radius + np.rint(radius * COMPASS)).astype(int)
        ring = [padded[top : top + rows, left : left + columns] for top, left in corners]
        brightest, _, third = _highest(ring, 3)
        yield from (_squash(values - other, 0.03) for other in (brightest, third, reduce(np.minimum, ring)))


def _highest(maps: list[Array], count: int) -> list[Array]:
    """At each pixel, the highest values in falling order. `np.sort` would take one pixel at a time."""
    ranked: list[Array] = []
    for values in maps:
        for rank, held in enumerate(ranked):
            ranked[rank], values = np.maximum(held, values), np.minimum(held, values)
        if len(ranked) < count:
            ranked.append(values)
    return ranked


def _mirror(smooth: dict[int, Array]) -> Iterator[Array]:
    """How much brighter, or darker, than anything near the same place on the other side."""
    for sigma in (2, 4, 8):
        values = resample(smooth[sigma], smooth[4].shape)
        other = cv2.flip(values, 1)
        yield _squash(values - dilate(other, 5), 0.05)
        yield _squash(values - erode(other, 5), 0.05)


def _convergence(frame: Frame, smooth: dict[int, Array]) -> Iterator[Array]:
    """How far the gradients on a ring point at its centre, as round a mass, and its lines, as in a star."""
    shape = smooth[8].shape
    down, across = _slope(smooth[2], 1, 0), _slope(smooth[2], 0, 1)
    length = cv2.magnitude(down, across) + np.float32(0.002)
    gradients = [resample(part / length, shape) for part in (across, down)]
    fine = _blur(resample(frame.pixels, frame.shape_at(min(frame.side, 2 * SIDE))), 1.2)
    straight, slanted = _line_direction(fine)
    length = cv2.magnitude(straight, slanted) + np.float32(0.001)
    sign = -np.sign(cv2.Laplacian(fine, cv2.CV_32F))
    lines = [resample(part * sign / length, shape) for part in (straight, slanted)]
    edges = [resample(part, shape) for part in (across, down)]
    for radius in RINGS:
        for turns, field in ((1, gradients), (2, lines), (1, edges)):
            cosine, sine = _ring(radius / _step(8), turns)
            total = cv2.filter2D(field[0], -1, cosine) + cv2.filter2D(field[1], -1, sine)
            yield _squash(total, 0.005) if field is edges else total


@cache
def _ring(radius: float, turns: int) -> tuple[Array, Array]:
    reach = int(1.6 * radius + 1)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    weights = np.exp(-0.5 * ((np.hypot(y, x) - radius) / (0.3 * radius + 0.2)) ** 2) * (np.hypot(y, x) > 0)
    kernel = weights / weights.sum() * np.exp(1j * turns * np.arctan2(y, x))
    return kernel.real.astype(np.float32), kernel.imag.astype(np.float32)


def _texture(frame: Frame, smooth: dict[int, Array]) -> Iterator[Array]:
    """The strength of the brightest fine detail, and of all of it."""
    shape = smooth[8].shape
    sharp = _blur(frame.pixels, 0.7)
    detail = sharp - _blur(frame.pixels, 2)
    specks = cv2.morphologyEx(sharp, cv2.MORPH_TOPHAT, np.ones((5, 5), np.uint8))
    noise = _blur(resample(np.abs(detail), shape), 3) + np.float32(1e-3)
    reach = -(-len(specks) // shape[0]) | 1
    peaks = cv2.resize(dilate(specks, reach), shape[::-1])
    for values, unit in ((peaks, 0.02), (peaks / noise, 2)):
        yield _squash(values, unit)
        for sigma in (1, 2.5):
            yield _squash(np.sqrt(np.sqrt(_blur(np.square(np.square(values)), sigma))), unit)
    for band in (detail, smooth[1] - smooth[2]):
        strength = resample(np.abs(band), shape)
        local, wide = (np.log(_blur(strength, sigma) + np.float32(1e-3)) for sigma in (1, 4))
        yield from (local, local - wide)


def _grain(frame: Frame, shape: tuple[int, ...]) -> Iterator[Array]:
    """How far fibres run one way, and how far that way departs from their course further round."""
    for side, sigma in ((2 * SIDE, 0.8), (SIDE, 1)):
        fine = _blur(resample(frame.pixels, frame.shape_at(min(frame.side, side))), sigma)
        straight, slanted = _line_direction(fine)
        strength = cv2.magnitude(straight, slanted)
        weight = 1 / (strength + np.median(strength[::4, ::4]) + np.float32(1e-6))
        weight *= np.where(cv2.Laplacian(fine, cv2.CV_32F) < 0, 1, -1).astype(np.float32)
        field = resample(np.dstack([straight * weight, slanted * weight, strength]), shape)
        course = _blur(field, 8)
        length = cv2.magnitude(course[..., 0], course[..., 1]) + np.float32(0.02)
        for reach in (1.5, 3):
            near = _blur(field, reach)
            yield cv2.magnitude(near[..., 0], near[..., 1])
            yield np.vecdot(near[..., :2], course[..., :2]) / length
            yield np.log((near[..., 2] + np.float32(1e-4)) / (course[..., 2] + np.float32(1e-4)))


def _specks(frame: Frame, shape: tuple[int, ...]) -> Iterator[Array]:
    """Clusters of bright points at full size, such as calcifications. A point on a line is none."""
    pixels = frame.pixels
    noise = _blur(resample(np.abs(pixels - _blur(pixels, 1.5)), shape), 3)
    usual = np.median(noise) + np.float32(1e-5)
    heights = pixels - np.max([cv2.morphologyEx(pixels, cv2.MORPH_OPEN, line) for line in LINES], axis=0)
    heights *= heights >= dilate(heights, 3)
    for unit, least in ((resample(noise, pixels.shape) + 0.3 * usual, 3), (usual, 5)):
        excess = heights / unit - least
        counts = resample((excess > 0) * np.minimum(excess + 1, 3), shape) * (pixels.size / noise.size)
        for sigma in (1, 2, 4):
            yield _squash(_blur(counts, sigma), 0.3)


def _place(tissue: Array) -> Iterator[Array]:
    inside = np.pad(resample(tissue, tuple(-(-size // 2) for size in tissue.shape)) > 0.5, 1)
    depth = cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    yield np.log1p(depth)
    yield depth / max(float(depth.max()), 1)
    down, across = np.meshgrid(*[np.linspace(-1, 1, 32, dtype=np.float32)] * 2, indexing="ij")
    yield from (down, across, np.abs(across))
