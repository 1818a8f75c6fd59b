"""Turns a volume so that its slices are the acquired ones, and lie one way whatever file they came from."""

import itertools
import math
from dataclasses import replace

from radloom.images.image import VOXEL_FORMATS, Image
from radloom.images.turns import Turn

RIGHT, ANTERIOR, SUPERIOR = range(3)
# By the slices' normal: the patient's axes along slices, rows and columns. These run upwards if they are
# the slices of an axial volume, and otherwise against the axis: to the left, the back and the feet.
LAYOUTS = {
    SUPERIOR: (SUPERIOR, ANTERIOR, RIGHT),
    ANTERIOR: (ANTERIOR, SUPERIOR, RIGHT),
    RIGHT: (RIGHT, SUPERIOR, ANTERIOR),
}
SAME_SIZE = 1e-3


def slice_gap(image: Image) -> float | None:
    """Millimetres from one slice to the next. None where the file gives at most the size of its pixels."""
    gap = round(float(image.voxel_size[0]), 6)
    only_pixels = image.geometry == "spacing" and gap == 1 and image.encoding.format not in VOXEL_FORMATS
    return None if only_pixels or not image.spacing else gap


def acquired_turn(image: Image) -> Turn:
    """The acquired slices lie across the axis whose spacing is the odd one out. Cubes are taken as axial."""
    if image.geometry != "position" and image.encoding.format not in VOXEL_FORMATS:
        return Turn()
    steps = image.affine[:3, :3].T.tolist()
    sizes = [math.hypot(*step) for step in steps]
    along = max(  # for each of the array's axes, the patient's
        itertools.permutations(range(3)),
        key=lambda order: abs(steps[0][order[0]] * steps[1][order[1]] * steps[2][order[2]]),
    )
    # An axis is the odd one out if the other two have one size.
    odd = [axis for axis in range(3) if math.isclose(sizes[axis - 1], sizes[axis - 2], rel_tol=SAME_SIZE)]
    if len(image.values) == 1:
        normal = along[0]
    elif not odd:
        normal = along[sizes.index(max(sizes))]
    else:
        normal = along[odd[0]] if len(odd) == 1 else SUPERIOR
    axes = tuple(along.index(patient) for patient in LAYOUTS[normal])
    wanted = (1 if normal == SUPERIOR else -1, -1, -1)
    return Turn(axes, tuple(at for at, axis in enumerate(axes) if steps[axis][along[axis]] * wanted[at] < 0))


def turned(image: Image, turn: Turn) -> Image:
    """A view of the same voxels, each at its place in the patient."""
    if turn == Turn():
        return image
    values = turn.apply(image.values)
    affine = turn.carry(image.affine, image.shape)
    padding = None if image.encoding.padding is None else turn.apply(image.encoding.padding)
    encoding = replace(image.encoding, padding=padding, alpha=None, stored=None, frames=None, acquired=None)
    return replace(image, values=values, affine=affine, encoding=encoding)
