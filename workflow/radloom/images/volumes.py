"""From a volume and its mask to the working image: cropped around the region, and resampled."""

import math
from collections.abc import Callable

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.boxes import Box, box_around
from radloom.images.grid import Grid, Stack, Triple, lay
from radloom.images.image import GREY_LEVELS, Image
from radloom.images.orientation import slice_gap
from radloom.images.resampling import Resampler
from radloom.images.settings import DEFAULT_SPACING, PreprocessSettings

MOST_VOXELS = 60_000_000  # of the crop at the default spacing; both lungs take about half of that
MOST_CHOSEN_VOXELS = 500_000_000
# A region is lost at the default spacing if it keeps fewer voxels than this, and had so many times more.
FEWEST_VOXELS, LOSS = 27, 100


def resample(
    source: Image, mask: Array, settings: PreprocessSettings, read: Callable[[Box], Array], unit: str
) -> tuple[Image, Array]:
    """`read` gives the values in a box of the source. Only the box around the region is asked for."""
    stack, box = Stack.of(source), box_around(mask)
    in_millimetres = slice_gap(source) is not None
    if not in_millimetres:  # with no word of the slices' distance, they are taken to be a pixel apart
        stack.sizes = (min(stack.sizes[1:]), *stack.sizes[1:])
    region, whole = stack.extent(box, mask), stack.extent(tuple(slice(0, size) for size in source.shape))
    steps = _steps(stack, settings, in_millimetres)
    grid = lay(steps, whole if settings.spacing_mm else region, region, whole, in_millimetres)
    by_default = in_millimetres and not settings.spacing_mm and settings.size == "auto"
    _check_size(stack, grid, int(np.count_nonzero(mask[box])), by_default)

    resampler = Resampler.of(stack, grid, box, settings.interpolation)
    values, inside = read(resampler.box), mask[resampler.box]
    # A NIfTI names no unit, so whole numbers stand for HU, which IBSI rounds.
    rounded = unit != GREY_LEVELS and bool((values == np.rint(values)).all())
    image = Image(
        resampler.values(values, settings.interpolation, rounded),
        grid.affine(stack, source.affine[:3, 3]),
        source.geometry if in_millimetres else "none",
        unit,
    )
    return image, resampler.mask(inside)


def _steps(stack: Stack, settings: PreprocessSettings, in_millimetres: bool) -> Triple:
    if settings.spacing_mm:
        if not in_millimetres:
            raise BadImage(
                "it has no spacing between its slices, which preprocess.spacing_mm needs; leave that unset"
            )
        return (settings.spacing_mm,) * 3
    if settings.size == "native":
        return stack.sizes
    if settings.size == "auto":
        return (DEFAULT_SPACING if in_millimetres else min(stack.sizes),) * 3
    return (max(stack.shape[axis] * stack.sizes[axis] for axis in (1, 2)) / settings.size,) * 3


def _check_size(stack: Stack, grid: Grid, voxels: int, by_default: bool) -> None:
    step, total = grid.steps[0], math.prod(grid.shape)
    if total > (MOST_VOXELS if by_default else MOST_CHOSEN_VOXELS):
        coarser = max(math.ceil(step * (2 * total / MOST_VOXELS) ** (1 / 3) * 2) / 2, min(stack.sizes))
        sides = " x ".join(f"{size:,}" for size in grid.shape[::-1])
        raise BadImage(
            f"its region would take {sides} voxels of {step:g} mm, which is too many; "
            f"check its voxel size, or set preprocess.spacing_mm={coarser:.2g}"
        )
    kept = voxels * math.prod(stack.sizes) / math.prod(grid.steps)
    if by_default and kept < FEWEST_VOXELS and voxels >= LOSS * max(kept, 1):
        raise BadImage(
            f"its region of {voxels:,} voxels is only {kept:.2g} mm³, which is too small for voxels of "
            f"{step:g} mm; check its voxel size, or set preprocess.spacing_mm={min(stack.sizes):.2g}"
        )
