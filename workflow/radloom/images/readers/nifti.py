"""NIfTI, as axial slices from inferior to superior: anterior at the top, the patient's right on the left."""

import gzip
import io
from typing import Any

import nibabel
import numpy as np
from nibabel import orientations
from nibabel.affines import voxel_sizes

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image, check_length, check_size, from_samples
from radloom.images.turns import Turn

MILLIMETRES_IN = {"meter": 1000.0, "micron": 0.001}
BEST_DEFLATE_RATIO = 1032


def read(data: bytes) -> Image:
    zipped = data.startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=io.BytesIO(data)) if zipped else io.BytesIO(data)
    head = stream.read(348)
    if head[344:347] != b"n+1" and head[4:7] != b"n+2":
        raise BadImage("it is compressed with gzip but is not NIfTI; unpack it")
    stream.seek(0)
    file = (nibabel.Nifti2Image if head[4:7] == b"n+2" else nibabel.Nifti1Image).from_stream(stream)
    available = len(data) * (BEST_DEFLATE_RATIO if zipped else 1)
    check_length(_shape(file), file.get_data_dtype().itemsize, available)
    return _upright(file)


def from_nibabel(given: Any) -> Image:
    """Any of nibabel's spatial images, as if it had been saved as NIfTI."""
    kind = nibabel.Nifti2Image if isinstance(given.header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    return _upright(kind(given.dataobj, given.affine, given.header))


def _shape(file: Any) -> tuple[int, ...]:
    if any(size > 1 for size in file.shape[3:]):
        raise BadImage(f"it holds several volumes, of shape {file.shape}; save the one to be measured")
    shape = (*map(int, file.shape), 1, 1)[:3]
    check_size(*shape)
    return shape


def _upright(file: Any) -> Image:
    shape, header = _shape(file), file.header
    affine = _affine(header)
    orientation = _orientation(affine, shape)
    affine = affine @ orientations.inv_ornt_aff(orientation, shape)
    affine[:3] *= MILLIMETRES_IN.get(header.get_xyzt_units()[0], 1.0)
    affine[:3, :3] *= voxel_sizes(affine).round(6) / voxel_sizes(affine)  # the header has single precision

    voxels = np.asanyarray(file.dataobj).reshape(shape)
    channels = [voxels[name] for name in voxels.dtype.names] if voxels.dtype.names else [voxels]
    image = from_samples(np.stack(channels, axis=-1), "NIfTI")
    target, direction = orientation.astype(int).T
    image.stand_upright(Turn(tuple(np.argsort(target).tolist()), tuple(target[direction < 0].tolist())))
    check_size(*image.shape[1:])
    image.affine = affine
    image.geometry = "position" if header["qform_code"] or header["sform_code"] else "spacing"
    return image


def _affine(header: Any) -> Array:
    """Some writers leave the sform at 1 mm, and put the voxels' true size in `pixdim` alone."""
    affine, sizes = np.array(header.get_best_affine(), float), np.abs(header["pixdim"][1:4])
    if np.allclose(voxel_sizes(affine), 1) and sizes.all() and not np.allclose(sizes, 1):
        return np.array(header.get_qform()) if header["qform_code"] else affine * [*sizes, 1]
    return affine


def _orientation(affine: Array, shape: tuple[int, ...]) -> Array:
    """For each stored axis, the one that it becomes and its direction."""

    def towards(codes: str) -> Array:
        stored = nibabel.io_orientation(affine)
        return np.asarray(orientations.ornt_transform(stored, orientations.axcodes2ornt(codes)))

    axial = towards("SPL")
    slices, rows, columns = np.take(shape, np.argsort(axial[:, 0]))
    if slices == 1 or 1 not in (rows, columns):
        return axial
    return towards("PIL" if rows == 1 else "LIP")  # a lone coronal or sagittal slice, superior at the top
