"""Brings masks onto an image's grid, as one region: through space if both have a place, or else by index."""

import itertools
from collections.abc import Sequence

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask
from radloom.images import labels
from radloom.images.image import Image
from radloom.images.turns import Turn

SAME_GRID = 0.1  # voxels
TIE = 1e-3  # voxels: a point half-way between two is not left to the header's rounding
FAR_APART = 0.25  # of the image's side
MOST_POINTS = 100_000
AS_ITK_SAVES_A_PICTURE = Turn((2, 1, 0))
REMEDY = "save the mask as NIfTI with the image's affine, or both in one format"


def region(image: Image, masks: Sequence[Image], label: int | None) -> Array:
    """The union of the masks, as (slices, rows, columns)."""
    union = np.zeros(image.shape, bool)
    for mask in masks:
        inside = labels.select(mask, label)
        if not inside.any():
            continue
        inside = (_through_space if _share_a_space(image, mask) else _by_index)(image, mask, inside)
        if inside.all() and not labels.is_constant(mask):
            raise BadImage(
                "its mask has several values but none of them is 0, so it covers the whole image; "
                "save it with 0 outside, or set mask_label"
            )
        union |= inside
    if not union.any():
        raise EmptyMask("its mask is empty" if label is None else f"its mask has no pixel of value {label}")
    return union


def _share_a_space(image: Image, mask: Image) -> bool:
    """A program that saves an array as NIfTI makes up an affine, and that must not be believed."""
    if not image.geometry == mask.geometry == "position":
        return False
    if sorted(image.shape) != sorted(mask.shape):
        return True
    # With as many voxels as the image, a mask should fill the same box of space.
    sides = np.array(image.shape)
    corners = _transform(np.linalg.inv(image.affine) @ mask.affine, _corners([0] * 3, mask.shape) - 0.5) + 0.5
    shift = np.abs([corners.min(axis=0), corners.max(axis=0) - sides]).max(axis=0)[sides > 1]
    if (shift < 0.5).all():
        return True
    # No scanner starts a picture at the origin, and a DICOM's rows and columns leave no doubt of their order.
    is_copy = mask.encoding.format == "DICOM" and mask.shape == image.shape
    if is_copy and _starts_at_zero(mask) and not _starts_at_zero(image):
        return False
    own, other = (np.sort(each.voxel_size[np.array(each.shape) > 1]) for each in (mask, image))
    if not np.allclose(own, other, rtol=1e-3):
        return not any(_starts_at_zero(each) and np.allclose(each.voxel_size, 1) for each in (mask, image))
    apart = (shift / sides[sides > 1]).max()
    if apart < 1 and (_starts_at_zero(mask) or (_starts_at_zero(image) and apart > FAR_APART)):
        raise BadImage(
            "its mask has the image's size but another position, and one of the two starts at the origin, "
            "as a made-up position does; save both with the same affine"
        )
    return True


def _starts_at_zero(image: Image) -> bool:
    """Whether its first stored voxel lies at the origin."""
    if frames := image.encoding.frames:
        return np.allclose(frames.origins[np.argmin(frames.order)], 0, atol=1e-3)
    if image.encoding.format != "NIfTI" or not (turn := image.encoding.turn):
        return False
    first = [size - 1 if axis in turn.mirrored else 0 for axis, size in enumerate(image.shape)]
    return np.allclose(_transform(image.affine, np.array([first])), 0, atol=1e-3)


def _through_space(image: Image, mask: Image, inside: Array) -> Array:
    """Each of the image's voxels takes the label of the mask's nearest one."""
    to_image = np.linalg.inv(image.affine)
    mask_to_image = to_image @ mask.affine
    starts = _transform(to_image, image.origins)
    if (
        mask.shape == image.shape
        and np.abs(_transform(to_image, mask.origins) - starts).max() < SAME_GRID
        and np.abs((mask_to_image - np.eye(4))[:3, 1:3] * image.shape[1:]).max() < SAME_GRID
    ):
        return inside

    # Voxels are looked up only in a box around the region.
    (box,) = scipy.ndimage.find_objects(inside.view(np.uint8))
    frames = _transform(np.linalg.inv(mask.affine), mask.origins)  # not evenly spaced in every file
    first = [frames[box[0].start, 0] - 1, box[1].start - 1, box[2].start - 1]
    last = [frames[box[0].stop - 1, 0] + 1, box[1].stop, box[2].stop]
    corners = _transform(mask_to_image, _corners(first, last))
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    rows, columns = (np.arange(max(low[axis], 0), min(high[axis] + 1, image.shape[axis])) for axis in (1, 2))
    plane = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2).astype(int)

    # A lone slice takes a mask that lies anywhere within its own thickness.
    depth = max(mask.depth, image.depth) if len(image.values) == 1 else mask.depth
    placed = np.zeros(image.shape, bool)
    for at in np.flatnonzero((low[0] <= starts[:, 0]) & (starts[:, 0] <= high[0])):
        points = image.origins[at] + plane @ image.affine[:3, 1:3].T
        placed[at, plane[:, 0], plane[:, 1]] = _look_up(mask, inside, points, depth)
    _check_overlap(image, mask, inside, found=bool(placed.any()))
    return placed


def _look_up(mask: Image, inside: Array, points: Array, depth: float) -> Array:
    """Whether each point of space is inside. `depth` is the thickness of the mask's slices, in mm."""
    to_mask = np.linalg.inv(mask.affine)
    frames, found = _transform(to_mask, mask.origins), _transform(to_mask, points)
    frame = np.searchsorted((frames[1:, 0] + frames[:-1, 0]) / 2, found[:, 0] + TIE)
    found -= frames[frame]
    reach = depth / mask.voxel_size[0] / 2
    pixel = np.floor(found[:, 1:] + 0.5 + TIE).astype(int)
    held = (-reach <= found[:, 0] + TIE) & (found[:, 0] + TIE < reach)
    held &= ((pixel >= 0) & (pixel < mask.shape[1:])).all(axis=1)
    held[held] = inside[frame[held], pixel[held, 0], pixel[held, 1]]
    return np.asarray(held)


def _check_overlap(image: Image, mask: Image, inside: Array, found: bool) -> None:
    voxels = np.flatnonzero(inside)
    frame, *pixel = np.unravel_index(voxels[:: 1 + len(voxels) // MOST_POINTS], inside.shape)
    points = mask.origins[frame] + np.column_stack(pixel) @ mask.affine[:3, 1:3].T
    indices = _transform(np.linalg.inv(image.affine), points)
    within = (indices >= -0.5 - TIE) & (indices <= np.subtract(image.shape, 0.5 - TIE))
    if len(image.values) == 1:  # a slice of the volume that was outlined holds only its own part of that
        centre = _transform(image.affine, (np.array([image.shape]) - 1) / 2)
        crosses_mask = _look_up(mask, np.broadcast_to(True, mask.shape), centre, mask.depth)[0]
        if not found and crosses_mask and len(mask.values) > 1:
            raise EmptyMask("its mask is empty in this slice")
        within[:, 0] |= found
    share = within.all(axis=1).mean()
    if share < 0.5:
        where = "does not overlap" if share == 0 else f"lies {1 - share:.0%} outside"
        raise BadImage(
            f"its mask {where} the image in space; check that the two belong together, "
            "and that the mask was saved with its position"
        )
    if not found:
        raise BadImage("its mask falls between the image's voxels; draw it on the image's own grid")


def _by_index(image: Image, mask: Image, inside: Array) -> Array:
    """Without a shared space, only the sizes can tell which way round a mask goes."""
    if mask.encoding.frames:
        inside = inside[np.argsort(mask.encoding.frames.order)]
    fitting = [reading for reading in _readings(image, mask, inside) if reading.shape == image.shape]
    has_nifti = "NIfTI" in (image.encoding.format, mask.encoding.format)
    if not fitting:
        remedy = f", and they share no position; {REMEDY}" if has_nifti else ""
        raise BadImage(f"its mask is {_size(mask)} but the image is {_size(image)}{remedy}")
    if any(not np.array_equal(reading, fitting[0]) for reading in fitting[1:]):
        raise BadImage(
            f"its mask fits in more than one way, since NIfTI's axes run otherwise than a picture's and "
            f"the two share no position; {REMEDY}"
            if has_nifti
            else "its mask fits both before and after turning, since only one of the two has an orientation "
            "tag; give both a tag, or save both upright without one"
        )
    return fitting[0][image.encoding.frames.order] if image.encoding.frames else fitting[0]


def _readings(image: Image, mask: Image, inside: Array) -> list[Array]:
    """The mask, in each way that it may have been meant for the upright image."""
    own, other = mask.encoding.turn, image.encoding.turn
    # nibabel gives a NIfTI's axes in their stored order, and SimpleITK in the reverse.
    if other and image.encoding.format == "NIfTI":
        if own and mask.encoding.format == "NIfTI":
            return [other.apply(own.undo(inside))]
        return [inside, *map(other.apply, _either_way(inside, other.undo(image.values).shape[:3]))]
    if own and mask.encoding.format == "NIfTI":
        turn = other or Turn()
        as_picture = [inside, turn.apply(inside)]
        drawn_on_it = own == AS_ITK_SAVES_A_PICTURE and image.encoding.format != "NumPy"
        if drawn_on_it and any(each.shape == image.shape for each in as_picture):
            return as_picture
        return [inside, *map(turn.apply, _either_way(own.undo(inside), turn.undo(image.values).shape[:3]))]
    if other and not own:
        return [inside, other.apply(inside)]
    if own and not other:
        return [inside, own.undo(inside)]
    return [inside]


def _either_way(array: Array, shape: tuple[int, ...]) -> list[Array]:
    """The array and its transpose, if they have that shape but for axes of length 1."""
    lengths = tuple(size for size in shape if size > 1)
    return [each.reshape(shape) for each in (array, array.T) if each.squeeze().shape == lengths]


def _transform(affine: Array, points: Array) -> Array:
    return np.asarray(points @ affine[:3, :3].T + affine[:3, 3])


def _corners(first: Sequence[float], last: Sequence[float]) -> Array:
    return np.array(list(itertools.product(*zip(first, last, strict=True))), float)


def _size(image: Image) -> str:
    slices, rows, columns = image.shape
    return f"{columns} x {rows}" + (f" x {slices}" if slices > 1 else "")
