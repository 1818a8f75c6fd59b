"""NIfTI, as axial slices from inferior to superior: anterior at the top, the patient's right on the left."""

import gzip
import io

import nibabel
import numpy as np
from nibabel.affines import voxel_sizes

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image, check_length, check_size, from_samples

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
    shape = (*map(int, file.shape), 1, 1)[:3]
    if any(size > 1 for size in file.shape[3:]):
        raise BadImage(f"it holds several volumes, of shape {file.shape}; save the one to be measured")
    check_size(*shape)
    check_length(shape, file.get_data_dtype().itemsize, len(data) * (BEST_DEFLATE_RATIO if zipped else 1))

    voxels = np.asanyarray(file.dataobj).reshape(shape)
    turn = nibabel.orientations.ornt_transform(
        nibabel.io_orientation(file.affine), nibabel.orientations.axcodes2ornt("SPL")
    )
    affine = file.affine @ nibabel.orientations.inv_ornt_aff(turn, shape)
    affine[:3] *= MILLIMETRES_IN.get(file.header.get_xyzt_units()[0], 1.0)
    affine[:3, :3] *= voxel_sizes(affine).round(6) / voxel_sizes(affine)  # the header has single precision
    voxels = nibabel.apply_orientation(voxels, turn)
    if 1 in voxels.shape[1:] and len(voxels) > 1:
        voxels, affine = _stand_up(voxels, affine)
    check_size(*voxels.shape[1:])
    channels = [voxels[name] for name in voxels.dtype.names] if voxels.dtype.names else [voxels]
    image = from_samples(np.stack(channels, axis=-1), "NIfTI")
    image.affine, image.geometry = affine, "position"
    return image


def _stand_up(voxels: Array, affine: Array) -> tuple[Array, Array]:
    """A lone coronal or sagittal slice stays whole, superior at the top."""
    turn = np.array([[1, -1], [0, 1], [2, 1]] if voxels.shape[1] == 1 else [[1, -1], [2, 1], [0, 1]])
    return nibabel.apply_orientation(voxels, turn), affine @ nibabel.orientations.inv_ornt_aff(
        turn, voxels.shape
    )
