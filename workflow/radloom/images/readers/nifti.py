"""NIfTI, as axial slices from inferior to superior: anterior at the top, the patient's right on the left."""

import gzip
import io

import nibabel
import numpy as np
from nibabel.affines import voxel_sizes

from radloom.errors import BadImage
from radloom.images.picture import Picture, check_length, check_size, from_samples

MILLIMETRES_IN = {"meter": 1000.0, "micron": 0.001}
BEST_DEFLATE_RATIO = 1032


def read(data: bytes) -> Picture:
    zipped = data.startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=io.BytesIO(data)) if zipped else io.BytesIO(data)
    head = stream.read(348)
    if head[344:347] != b"n+1" and head[4:7] != b"n+2":
        raise BadImage("it is compressed with gzip but is not NIfTI; unpack it")
    stream.seek(0)
    image = (nibabel.Nifti2Image if head[4:7] == b"n+2" else nibabel.Nifti1Image).from_stream(stream)
    shape = (*map(int, image.shape), 1, 1)[:3]
    if any(size > 1 for size in image.shape[3:]):
        raise BadImage(f"it holds several volumes, of shape {image.shape}; save the one to be measured")
    check_size(*shape)
    check_length(shape, image.get_data_dtype().itemsize, len(data) * (BEST_DEFLATE_RATIO if zipped else 1))

    voxels = np.asanyarray(image.dataobj).reshape(shape)
    turn = nibabel.orientations.ornt_transform(
        nibabel.io_orientation(image.affine), nibabel.orientations.axcodes2ornt("SPL")
    )
    affine = image.affine @ nibabel.orientations.inv_ornt_aff(turn, shape)
    voxels = nibabel.apply_orientation(voxels, turn)
    sizes = voxel_sizes(affine) * MILLIMETRES_IN.get(image.header.get_xyzt_units()[0], 1.0)
    across = voxels.shape.index(1) if 1 in voxels.shape else 0
    if across:  # a lone coronal or sagittal slice stays whole, superior at the top
        voxels, sizes = np.moveaxis(voxels[::-1], across, 0), np.r_[sizes[across], np.delete(sizes, across)]
    check_size(*voxels.shape[1:])
    channels = [voxels[name] for name in voxels.dtype.names] if voxels.dtype.names else [voxels]
    picture = from_samples(np.stack(channels, axis=-1), "NIfTI")
    picture.spacing, picture.affine = (round(float(sizes[1]), 6), round(float(sizes[2]), 6)), affine
    return picture
