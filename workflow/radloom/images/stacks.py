"""Puts a stack of DICOM slices on an even grid, so that its affine is true."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Acquired, Image, check_size
from radloom.wording import count, some

ROUNDING = 0.101  # mm. Some scanners write positions to one decimal
SAME_GAP = 0.1  # of a gap
LONGEST_RUN = 3  # of wide gaps in a row. More are another spacing
FINEST = 0.25  # of the median gap


def regular(image: Image, bridge_gaps: bool = False) -> Image:
    """Any other image is returned as it is. A tilted stack keeps its voxels, under a sheared affine."""
    frames = image.encoding.frames
    if not frames or len(image.values) == 1:
        return image
    normal = np.cross(image.affine[:3, 1], image.affine[:3, 2])
    normal *= np.sign(normal @ image.affine[:3, 0]) / np.linalg.norm(normal)
    heights = frames.origins @ normal
    if not bridge_gaps:
        _check_complete(heights, frames.origins)
    grid = _Grid.through(image, heights)
    affine = image.affine.copy()
    affine[:3, 0] = (frames.origins[-1] - frames.origins[0]) / (len(grid.places) - 1)
    volume = replace(image, affine=affine)
    volume.round_voxel_size()
    if grid.is_acquired:
        origins = affine[:3, 3] + np.outer(grid.places, affine[:3, 0])
        volume.encoding = replace(image.encoding, frames=replace(frames, origins=origins))
        return volume
    check_size(image.shape[1], image.shape[2], len(grid.places))
    padding = image.encoding.padding
    bare = replace(image.encoding, padding=None, alpha=None, stored=None)
    slices = replace(image, values=np.broadcast_to(False, image.shape), encoding=bare)
    volume.values = grid.resample(image.values)
    volume.encoding = replace(bare, frames=None, acquired=Acquired(slices, grid.resample))
    volume.encoding.padding = None if padding is None else grid.resample(padding)
    return volume


@dataclass
class _Grid:
    places: Array  # of its slices, counted in the acquired ones
    shifts: Array  # (acquired slices, 2): the rows and columns by which each lies off the stack's line

    @classmethod
    def through(cls, image: Image, heights: Array) -> _Grid:
        """From the first slice to the last, in steps of about the smallest gap."""
        gaps, acquired = np.diff(heights), np.arange(len(heights))
        slack = min(max(ROUNDING, 0.02 * gaps.mean()), gaps.mean() / 4)
        places = acquired.astype(float)
        if np.abs(heights - np.linspace(heights[0], heights[-1], len(heights))).max() > slack:
            finest = np.median(gaps[gaps <= max(gaps.min(), FINEST * np.median(gaps)) + slack])
            steps = round(gaps.sum() / max(finest, FINEST * np.median(gaps)))
            places = np.interp(np.linspace(heights[0], heights[-1], steps + 1), heights, acquired).round(3)
        shifts = np.linalg.solve(image.affine[:3, :3], (image.origins - image.origins[0]).T).T[:, 1:]
        shifts[np.abs(shifts * image.pixel_size).max(axis=1) <= ROUNDING] = 0
        return cls(places, shifts)

    @property
    def is_acquired(self) -> bool:
        return np.array_equal(self.places, np.arange(len(self.shifts))) and not self.shifts.any()

    def resample(self, stack: Array) -> Array:
        """Linearly, and rounded to the stack's own type."""
        even = np.zeros((len(self.places), *stack.shape[1:]), stack.dtype)
        for at, place in enumerate(self.places.tolist()):
            below, share = int(place), place % 1
            plane = self._in_line(stack, below)
            if share:
                plane += share * (self._in_line(stack, below + 1) - plane)
            if plane.any():  # the empty part of a mask is never written, and so takes no memory
                even[at] = plane if stack.dtype.kind == "f" else np.floor(plane + 0.5)
        return even

    def _in_line(self, stack: Array, at: int) -> Array:
        plane: Array = stack[at].astype(np.float32)
        if self.shifts[at].any():
            shift = [*self.shifts[at], 0][: plane.ndim]
            plane = scipy.ndimage.shift(plane, shift, order=1, mode="nearest")
        return plane


def _check_complete(heights: Array, origins: Array) -> None:
    """Slices seem missing from a gap that is a multiple of those on both sides, or far wider than them."""
    gaps = np.diff(heights)
    if len(gaps) < 2 or gaps.max() < 1.5 * gaps.min():
        return
    missing: dict[int, tuple[int, float]] = {}  # by gap: how many slices, and the usual gap there
    for start in range(len(gaps)):
        for stop in range(start + 1, min(start + LONGEST_RUN, len(gaps)) + 1):
            sides = gaps[[at for at in (start - 1, stop) if 0 <= at < len(gaps)]]
            if not len(sides) or (len(sides) == 1 and stop - start > 1):
                continue
            ratios = gaps[start:stop] / sides.mean()
            is_usual = np.mean(np.abs(gaps / sides.mean() - 1) < SAME_GAP) >= 0.25
            sides_agree = np.ptp(sides) < 2 * SAME_GAP * sides.mean()
            are_multiples = ratios.min() > 1.5 and (np.abs(ratios - np.rint(ratios)) < 2 * SAME_GAP).all()
            are_far_wider = gaps[start:stop].min() > 2.5 * max(sides.max(), np.median(gaps))
            if (is_usual and sides_agree and are_multiples) or are_far_wider:
                missing |= {start + at: (round(ratio) - 1, sides.mean()) for at, ratio in enumerate(ratios)}
    if not missing:
        return
    axis = int(np.abs(origins[-1] - origins[0]).argmax())
    along = origins[:, axis] * (1 if axis == 2 else -1)  # as DICOM counts it
    places = [
        f"{gaps[at]:.3g} mm instead of {usual:.3g} "
        f"between {'xyz'[axis]} = {along[at]:.1f} and {along[at + 1]:.1f}"
        for at, (_, usual) in sorted(missing.items())
    ]
    raise BadImage(
        f"it seems to be missing {count(sum(number for number, _ in missing.values()), 'slice')}: "
        f"the gap is {some(places, 3)}. Export the whole series again, "
        "or fill the gap with --set on_missing_slice=interpolate"
    )
