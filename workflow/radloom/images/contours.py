"""Fills closed, planar contours. A voxel is inside if its centre is within one or on it (PS3.3 C.8.8.6)."""

from collections.abc import Sequence

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Encoding, Frames, Image, check_size

FLAT = 0.1  # of a slice: how far a contour's points may lie from its plane
SAME_PLANE = 0.05  # mm
ON_EDGE = 1e-4  # voxels: a centre so near an edge is on it, whatever the rounding of the points
TRACED = 0.02  # voxels: a contour whose points are all so near to centres was meant to pass through them
NESTED = 0.9  # a contour with this share of its voxels inside another is a hole in it
WIDEST_STEP = 10.0  # mm between planes. Contours farther apart are separate parts


def fill(contours: Sequence[Array], image: Image, on_its_slices: bool, exclusive: bool) -> Image:
    """A mask with a frame for each plane of the contours, which are (points, 3) in RAS millimetres.

    `on_its_slices` says that they were drawn on this image, so that a slice without one is empty.
    A contour within another is a hole. With `exclusive`, so is any overlap of two.
    """
    if image.geometry != "position":
        raise BadImage(
            "its mask is an RTSTRUCT, whose contours lie in the patient, but the image has no position; "
            "give the series that it was drawn on"
        )
    lattice = _lattice(contours, image)
    to_lattice, step = np.linalg.inv(lattice), float(np.linalg.norm(lattice[:3, 0]))
    outlines = [points @ to_lattice[:3, :3].T + to_lattice[:3, 3] for points in contours]
    planes: dict[float, list[Array]] = {}
    last = -np.inf
    for height, at in sorted((float(outline[:, 0].mean()), at) for at, outline in enumerate(outlines)):
        last = last if (height - last) * step < SAME_PLANE else height
        planes.setdefault(last, []).append(outlines[at][:, 1:])

    corners = np.concatenate(outlines)[:, 1:]
    low = np.floor(corners.min(axis=0))
    rows, columns = (np.ceil(corners.max(axis=0)) - low + 1).astype(int).tolist()
    check_size(rows, columns, len(planes))
    inside = np.stack(
        [_plane([points - low for points in plane], (rows, columns), exclusive) for plane in planes.values()]
    )
    heights = np.array(list(planes))
    origins = lattice[:3, 3] + lattice[:3, 1:3] @ low + np.outer(heights, lattice[:3, 0])
    affine = lattice.copy()
    affine[:3, 3] = origins[0]
    own_depth = image.depth if np.allclose(lattice[:3, 0], image.affine[:3, 0]) else step
    gap = float(np.diff(heights).min()) * step if len(heights) > 1 else np.inf
    # Two planes that lie on the image's slices tell nothing of how thick they were meant to be.
    are_two_slices = len(heights) == 2 and np.abs(heights - np.rint(heights)).max() < FLAT
    depth = own_depth if on_its_slices or are_two_slices or gap > WIDEST_STEP else gap
    return Image(
        inside,
        affine,
        "position",
        encoding=Encoding("RTSTRUCT", frames=Frames(np.arange(len(inside)), origins, depth)),
    )


def _lattice(contours: Sequence[Array], image: Image) -> Array:
    """An affine whose slices are parallel to the contours: the image's own, if one of its planes is."""
    spans = np.concatenate([points - points[0] for points in contours])
    reach = np.abs(spans @ np.linalg.inv(image.affine[:3, :3]).T).max(axis=0)
    if reach.min() < FLAT:
        across = int(reach.argmin())
        return image.affine[:, [across, *(axis for axis in range(3) if axis != across), 3]]
    variances, axes = np.linalg.eigh(spans.T @ spans / len(spans))  # the normal comes first
    if variances[0] > (FLAT * image.voxel_size.max()) ** 2:
        raise BadImage("its mask has contours that do not lie in parallel planes; export it as SEG or NIfTI")
    lattice = np.eye(4)
    fine = image.voxel_size.min() / 2
    lattice[:3, :3] = axes * [image.voxel_size.max(), fine, fine]
    return lattice


def _plane(polygons: Sequence[Array], shape: tuple[int, int], exclusive: bool) -> Array:
    distinct = {points.tobytes(): points for points in polygons}.values()
    filled = [_polygon(points, shape) for points in distinct]
    inside = np.zeros(shape, bool)
    for part in sorted((within for within, _ in filled), key=np.count_nonzero, reverse=True):
        if exclusive or np.count_nonzero(part & inside) >= NESTED * np.count_nonzero(part):
            inside ^= part
        else:
            inside |= part
    for _, on_edge in filled:
        inside.flat[on_edge] = True
    return inside


def _polygon(points: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """The voxels within it by the even-odd rule, and the flat indices of those on its edge.

    `points` are (row, column), within the shape. Some programs trace the outer voxels' centres.
    """
    start = np.rint(points) if np.abs(points - np.rint(points)).max() < TRACED else _snapped(points)
    end = np.roll(start, -1, axis=0)
    low, high = np.minimum(start, end), np.maximum(start, end)
    edge, row = _each_between(np.ceil(low[:, 0]), np.ceil(high[:, 0]))  # each row that each edge crosses
    run = (end - start)[edge]
    column = _snapped(start[edge, 1] + (row - start[edge, 0]) * run[:, 1] / run[:, 0])
    crossed = row * shape[1] + np.ceil(column).astype(int)
    crossings = np.bincount(crossed, minlength=shape[0] * shape[1]).reshape(shape)
    within = np.logical_xor.accumulate((crossings & 1).astype(bool), axis=1)

    # The ends of edges and those that run along a row cross nothing.
    on_a_row = np.flatnonzero(start[:, 0] % 1 == 0)
    level = low[on_a_row, 0] == high[on_a_row, 0]
    first, last = (np.where(level, side[on_a_row, 1], start[on_a_row, 1]) for side in (low, high))
    at, columns = _each_between(np.ceil(first), np.floor(last) + 1)
    along = start[on_a_row[at], 0].astype(int) * shape[1] + columns
    return within, np.concatenate([crossed[column % 1 == 0], along])


def _snapped(indices: Array) -> Array:
    whole = np.rint(indices)
    return np.where(np.abs(indices - whole) < ON_EDGE, whole, indices)


def _each_between(starts: Array, stops: Array) -> tuple[Array, Array]:
    """For each whole number in each of these ranges: the range's index, and the number."""
    index = np.repeat(np.arange(len(starts)), (stops - starts).astype(int))
    return index, starts.astype(int)[index] + np.arange(len(index)) - np.searchsorted(index, index)
