"""Lays a mask on an image voxel for voxel, where the two share no position in the patient."""

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import VOXEL_FORMATS, Image
from radloom.images.turns import Turn

AS_ITK_SAVES_A_PICTURE = Turn((2, 1, 0))
REMEDY = "save the mask as NIfTI with the image's affine, or both in one format"


def place_by_index(image: Image, mask: Image, inside: Array) -> Array:
    """Without a shared space, only the sizes can tell which way round a mask goes."""
    if mask.encoding.frames:
        inside = inside[np.argsort(mask.encoding.frames.order)]
    fitting = [reading for reading in _readings(image, mask, inside) if reading.shape == image.shape]
    has_nifti = image.encoding.format in VOXEL_FORMATS or mask.encoding.format in VOXEL_FORMATS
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
    if other and image.encoding.format in VOXEL_FORMATS:
        if own and mask.encoding.format in VOXEL_FORMATS:
            return [other.apply(own.undo(inside))]
        return [inside, *map(other.apply, _either_way(inside, other.undo(image.values).shape[:3]))]
    if own and mask.encoding.format in VOXEL_FORMATS:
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


def _size(image: Image) -> str:
    slices, rows, columns = image.shape
    return f"{columns} x {rows}" + (f" x {slices}" if slices > 1 else "")
