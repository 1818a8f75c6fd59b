"""ITK's MetaImage: an .mha file, or an .mhd header and its voxels."""

import math
import re

import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Geometry, Image
from radloom.images.readers import voxels
from radloom.images.readers.options import Wanted

LAST_LINE = re.compile(rb"^ElementDataFile\s*=.*(\n|$)", re.M)
FIELD = re.compile(r"^\s*(\w+)\s*=\s*(.*?)\s*$", re.M)
TYPES = {
    "CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4", "LONG": "i4",
    "ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8", "FLOAT": "f4", "DOUBLE": "f8",
}  # fmt: skip


def read(data: bytes, wanted: Wanted, detached: bytes | None = None) -> Image:
    if not (last := LAST_LINE.search(data)):
        raise BadImage("it is damaged or truncated (its header has no ElementDataFile)")
    header = dict(FIELD.findall(data[: last.end()].decode("latin-1")))
    stored = _voxels(header, memoryview(data)[last.end() :] if detached is None else memoryview(detached))
    affine, geometry = _geometry(header, stored.ndim - 1)
    if len(stored) > 1:
        samples = np.moveaxis(stored, 0, -1).reshape(*(*stored.shape[1:], 1)[:3], len(stored))
        return voxels.upright(samples, affine, "MetaImage", geometry, colour=stored.dtype == np.uint8)
    return voxels.upright(voxels.one_volume(stored[0], wanted)[..., None], affine, "MetaImage", geometry)


def _voxels(header: dict[str, str], body: memoryview) -> Array:
    """As (channels, x, y, ...)."""
    sizes = [int(size) for size in header["DimSize"].split()]
    voxels.check_shape(sizes)
    shape = [int(header.get("ElementNumberOfChannels", 1)), *sizes]
    big_endian = _is_true(header, "BinaryDataByteOrderMSB") or _is_true(header, "ElementByteOrderMSB")
    kind = TYPES[header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")]
    dtype = np.dtype(kind).newbyteorder(">" if big_endian else "<")
    if header.get("BinaryData", "true").lower() == "false":
        return np.array(bytes(body).split(), float).astype(kind).reshape(shape, order="F")
    length, skip = math.prod(shape) * dtype.itemsize, int(header.get("HeaderSize", 0))
    if _is_true(header, "CompressedData"):
        return voxels.array_in(voxels.inflate(body[max(skip, 0) :], length), dtype, shape)
    return voxels.array_in(body, dtype, shape, skip if skip >= 0 else max(len(body) - length, 0))


def _geometry(header: dict[str, str], axes: int) -> tuple[Array, Geometry]:
    """ITK's coordinates rise to the left, the back and the top, whatever AnatomicalOrientation says."""

    def numbers(*names: str) -> Array | None:
        return next((np.array(header[name].split(), float) for name in names if name in header), None)

    sizes, origin = numbers("ElementSpacing", "ElementSize"), numbers("Offset", "Position", "Origin")
    directions = numbers("TransformMatrix", "Rotation", "Orientation")
    steps = np.eye(axes) if directions is None else directions.reshape(axes, axes)
    steps = steps if sizes is None else steps * sizes[:, None]
    affine = voxels.affine_of(steps[:3, :3], np.zeros(3) if origin is None else origin[:3], voxels.LPS_TO_RAS)
    if sizes is None:
        return affine, "none"
    return affine, "spacing" if origin is None else "position"


def _is_true(header: dict[str, str], name: str) -> bool:
    return header.get(name, "").lower() in ("true", "1")
