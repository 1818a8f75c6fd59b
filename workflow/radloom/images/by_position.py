"""Lays a mask on an image through their affines, and tells whether those can be believed."""

import itertools
from collections.abc import Sequence

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage, EmptyMask
from radloom.images.boxes import Box
from radloom.images.image import VOXEL_FORMATS, Image

SAME_GRID = 0.1  # voxels
TIE = 1e-3  # voxels: a point half-way between two is not left to the header's rounding
FAR_APART = 0.25  # of the image's side
BEYOND = 0.75  # slices. A mask on a finer grid reaches up to half a slice past the last one
MOST_POINTS = 20_000
DRAWN_IN_SPACE = ("RTSTRUCT", "SEG")  # their positions are never made up, and they leave out empty slices


def check_ends(image: Image, mask: Image, box: Box) -> None:
    """Slices that are missing from an end leave no gap. Only an outline that was drawn on them shows it."""
    mask_to_image = np.linalg.inv(image.affine) @ mask.affine
    if np.abs(mask_to_image[0, 1:3] * mask.shape[1:]).max() > BEYOND:  # its planes are not the slices'
        return
    planes = _transform(np.linalg.inv(image.affine), mask.origins[box[0]])[:, 0]
    if (beyond := max(-planes.min(), planes.max() - (len(image.values) - 1))) > BEYOND:
        raise BadImage(
            "it seems to be missing slices at an end: the outline that was drawn on it goes on for "
            f"{beyond * image.voxel_size[0]:.3g} mm beyond its last slice. Export the whole series again"
        )


def share_a_space(image: Image, mask: Image) -> bool:
    """A program that saves an array as NIfTI makes up an affine, and that must not be believed."""
    if not image.geometry == mask.geometry == "position":
        return False
    if sorted(image.shape) != sorted(mask.shape) or (
        image.shape == mask.shape and (image.affine == mask.affine).all()
    ):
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
    if image.encoding.format not in VOXEL_FORMATS or not (turn := image.encoding.turn):
        return False
    first = [size - 1 if axis in turn.mirrored else 0 for axis, size in enumerate(image.shape)]
    return np.allclose(_transform(image.affine, np.array([first])), 0, atol=1e-3)


def place_by_position(image: Image, mask: Image, inside: Array, box: Box) -> Array:
    """Each of the image's voxels takes the label of the mask's nearest one. `box` holds the region."""
    if (
        mask.shape == image.shape
        and not mask.encoding.frames
        and not image.encoding.frames
        and (image.affine == mask.affine).all()
    ):
        return inside
    to_image, to_mask = np.linalg.inv(image.affine), np.linalg.inv(mask.affine)
    mask_to_image, origins = to_image @ mask.affine, image.origins
    starts = _transform(to_image, origins)
    if (
        mask.shape == image.shape
        and np.abs(_transform(to_image, mask.origins) - starts).max() < SAME_GRID
        and np.abs((mask_to_image - np.eye(4))[:3, 1:3] * image.shape[1:]).max() < SAME_GRID
    ):
        return inside

    # Voxels are looked up only in a box around the region.
    frames = _transform(to_mask, mask.origins)  # not evenly spaced in every file
    # A lone slice takes a mask that lies anywhere within its own thickness.
    reach = (max(mask.depth, image.depth) if len(image.values) == 1 else mask.depth) / mask.voxel_size[0] / 2
    held = frames[box[0]]
    first = held.min(axis=0) + np.array([-max(reach, 1), box[1].start - 1, box[2].start - 1])
    last = held.max(axis=0) + np.array([max(reach, 1), box[1].stop, box[2].stop])
    corners = _transform(mask_to_image, _corners(first, last))
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    rows, columns = (
        np.arange(max(int(low[axis]), 0), min(int(high[axis]) + 1, image.shape[axis])) for axis in (1, 2)
    )
    placed, found = np.zeros(image.shape, bool), False
    if len(rows) and len(columns):
        window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        down, across = (to_mask @ image.affine)[:3, 1:3].T
        offsets = [
            _offsets(rows, row_step, columns, column_step)
            for row_step, column_step in zip(down, across, strict=True)
        ]
        for at in np.flatnonzero((low[0] <= starts[:, 0]) & (starts[:, 0] <= high[0])):
            corner = _transform(to_mask, origins[at])
            plane = _look_up(
                inside, frames, [start + offset for start, offset in zip(corner, offsets, strict=True)], reach
            )
            placed[at][window], found = plane, found or bool(plane.any())
    if not found or (low < -1).any() or (high > image.shape).any():
        _check_overlap(image, mask, inside, box, found)
    return placed


def _offsets(rows: Array, row_step: float, columns: Array, column_step: float) -> Array:
    """Along one axis of the mask, for each pixel. It is one line if it follows only rows, or columns."""
    down, across = rows[:, None] * row_step, columns[None, :] * column_step
    down, across = (
        part[:1, :1] if abs(part.flat[-1] - part.flat[0]) < TIE / 10 else part for part in (down, across)
    )
    return np.asarray(down + across)


def _look_up(inside: Array, frames: Array, indices: Sequence[Array], reach: float) -> Array:
    """Whether each point is inside. A frame holds those within `reach`. All are in the mask's indices."""
    frame = np.searchsorted((frames[1:, 0] + frames[:-1, 0]) / 2, indices[0] + TIE)
    height, down, across = (index - frames[frame, axis] + TIE for axis, index in enumerate(indices))
    row, column = (np.floor(index + 0.5).astype(int) for index in (down, across))
    near_row, near_column = row.clip(0, inside.shape[1] - 1), column.clip(0, inside.shape[2] - 1)
    held = ((-reach <= height) & (height < reach) & (row == near_row)) & (column == near_column)
    return np.asarray(held & inside[frame, near_row, near_column])


def _check_overlap(image: Image, mask: Image, inside: Array, box: Box, found: bool) -> None:
    voxels = np.flatnonzero(inside[box])
    sample = np.unravel_index(voxels[:: 1 + len(voxels) // MOST_POINTS], inside[box].shape)
    frame, *pixel = (index + side.start for index, side in zip(sample, box, strict=True))
    points = mask.origins[frame] + np.column_stack(pixel) @ mask.affine[:3, 1:3].T
    indices = _transform(np.linalg.inv(image.affine), points)
    within = (indices >= -0.5 - TIE) & (indices <= np.subtract(image.shape, 0.5 - TIE))
    if len(image.values) == 1:  # a slice of the volume that was outlined holds only its own part of that
        if not found and (mask.encoding.format in DRAWN_IN_SPACE or _crosses(image, mask)):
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


def _crosses(image: Image, mask: Image) -> bool:
    """Whether a lone slice's centre lies within the volume of its mask."""
    to_mask = np.linalg.inv(mask.affine)
    centre = _transform(to_mask @ image.affine, (np.array([image.shape]) - 1) / 2)
    everywhere, reach = np.broadcast_to(True, mask.shape), mask.depth / mask.voxel_size[0] / 2
    return (
        len(mask.values) > 1
        and _look_up(everywhere, _transform(to_mask, mask.origins), list(centre.T), reach)[0]
    )


def _transform(affine: Array, points: Array) -> Array:
    """Of (points, 3), or of one point."""
    return np.asarray(points @ affine[:3, :3].T + affine[:3, 3])


def _corners(first: Sequence[float] | Array, last: Sequence[float] | Array) -> Array:
    return np.array(list(itertools.product(*zip(first, last, strict=True))), float)
