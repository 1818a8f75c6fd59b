"""NIfTI, as axial slices from inferior to superior: anterior at the top, the patient's right on the left."""

import gzip
import io
import math
from typing import Any

import nibabel
import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Image
from radloom.images.readers import voxels
from radloom.images.readers.options import Wanted
from radloom.images.readers.rescale import RealValues

MILLIMETRES_IN = {1: 1000.0, 3: 0.001}  # by the code of the unit: metres and micrometres
LONGEST_HEADER = 540
BULKY = 200_000_000  # bytes


def read(data: bytes, wanted: Wanted) -> Image:
    zipped = data.startswith(voxels.GZIP)
    head = gzip.GzipFile(fileobj=io.BytesIO(data)).read(LONGEST_HEADER) if zipped else data
    if head[344:347] != b"n+1" and head[4:7] != b"n+2":
        raise BadImage("it is compressed with gzip but is not NIfTI; unpack it")
    kind = nibabel.Nifti2Header if head[4:7] == b"n+2" else nibabel.Nifti1Header
    header = kind(head[: kind.sizeof_hdr], check=False)
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    voxels.check_shape(shape)
    offset = max(header.get_data_offset(), kind.single_vox_offset)
    length, (slope, intercept) = math.prod(shape) * dtype.itemsize, header.get_slope_inter()
    if zipped and dtype.kind == "f" and len(shape) == 3 and BULKY < length < voxels.SPARSE_RATIO * len(data):
        stored = _narrowed(data, dtype, shape, offset)
    else:
        buffer = voxels.inflate(data, offset + length) if zipped else data
        stored = voxels.one_volume(voxels.array_in(buffer, dtype, shape, offset), wanted)
    image = _upright(stored, header, slope, intercept, is_ours=True)
    if dtype.kind == "f":
        image.encoding.bits, image.encoding.nominal = 8 * dtype.itemsize, None
    return image


def _narrowed(data: bytes, dtype: np.dtype, shape: tuple[int, ...], offset: int) -> Array:
    """A large scan that was saved in floating point, slice by slice: in 16 bits if it fits, or else in 32."""
    stream, narrow = gzip.GzipFile(fileobj=io.BytesIO(data)), RealValues(shape[2])
    stream.seek(offset)
    for at in range(shape[2]):
        plane = voxels.array_in(stream.read(shape[0] * shape[1] * dtype.itemsize), dtype, shape[:2]).T
        whole = plane.astype(np.int16)
        narrow.put(at, whole if np.array_equal(whole, plane) else plane.astype(np.float32))
    stream.read(1)  # at the stream's end, this checks its sum
    return narrow.values.T


def from_nibabel(given: Any, wanted: Wanted) -> Image:
    """Any of nibabel's spatial images, as if it had been saved as NIfTI."""
    kind = nibabel.Nifti2Image if isinstance(given.header, nibabel.Nifti2Header) else nibabel.Nifti1Image
    header, held = kind(given.dataobj, given.affine, given.header).header, given.dataobj
    voxels.check_shape(given.shape)
    if type(held) is nibabel.arrayproxy.ArrayProxy:  # other formats' proxies scale in their own ways
        return _upright(voxels.one_volume(held.get_unscaled(), wanted), header, held.slope, held.inter)
    return _upright(voxels.one_volume(np.asanyarray(held), wanted), header, None, None)


def _upright(
    stored: Array, header: Any, slope: float | None, intercept: float | None, is_ours: bool = False
) -> Image:
    """With `is_ours`, the stored values may be rescaled in place."""
    rescaled = slope is not None and (slope, intercept) != (1, 0) and not stored.dtype.names
    if slope is not None and rescaled:
        real = RealValues(stored.shape[2], stored.T if is_ours and stored.flags.writeable else None)
        for at, plane in enumerate(stored.T):
            real.put(at, plane, slope, intercept or 0)
        stored = real.values.T
    names = stored.dtype.names
    samples = np.stack([stored[name] for name in names], axis=-1) if names else stored[..., None]
    affine = _affine(header)
    affine[:3] *= MILLIMETRES_IN.get(int(header["xyzt_units"]) % 8, 1.0)
    placed = header["qform_code"] or header["sform_code"]
    image = voxels.upright(samples, affine, "NIfTI", "position" if placed else "spacing")
    if rescaled:
        image.encoding.nominal = None
    return image


def _affine(header: Any) -> Array:
    """Some writers leave the sform at 1 mm, and put the voxels' true size in `pixdim` alone."""
    pixdim = header["pixdim"]
    sizes = np.abs(pixdim[1:4])
    stated = sizes.all()
    # As nibabel mends them when it loads a file.
    pixdim[0] = -1 if pixdim[0] == -1 else 1
    pixdim[1:4] = np.where(sizes, sizes, 1)
    affine = np.array(header.get_best_affine(), float)
    if stated and _are_ones(np.linalg.norm(affine[:3, :3], axis=0)) and not _are_ones(sizes):
        return np.array(header.get_qform()) if header["qform_code"] else affine * [*sizes, 1]
    return affine


def _are_ones(sizes: Array) -> bool:
    return bool(np.abs(sizes - 1).max() < 1e-5)
