"""NRRD, and the segmentations that 3D Slicer saves in it."""

import bz2
import gzip
import io
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import nrrd
import numpy as np

from radloom.base import Array
from radloom.errors import BadImage
from radloom.images.image import Geometry, Image
from radloom.images.readers import voxels
from radloom.images.readers.lengths import MILLIMETRES_IN
from radloom.images.readers.options import Wanted
from radloom.images.structures import Mask, Structure, Structures

TO_RAS = {"r": 1, "l": -1, "a": 1, "p": -1, "s": 1, "i": -1}  # by the way in which a coordinate rises
COLOURS = {"RGB-color", "RGBA-color", "3-color", "4-color"}
SPATIAL = {"domain", "space"}
SEGMENT = re.compile(r"Segment(\d+)_Name")


def read(data: bytes, wanted: Wanted, detached: bytes | None = None) -> Mask:
    stream = io.BytesIO(data)
    header = nrrd.read_header(stream)
    header |= _names(data[: stream.tell()])
    sizes = header["sizes"].tolist()
    stored = _voxels(
        header, sizes, memoryview(data)[stream.tell() :] if detached is None else memoryview(detached)
    )
    spatial = _spatial_axes(header)
    others = [axis for axis in range(len(sizes)) if axis not in spatial]
    stored = stored.transpose(*spatial, *others)
    stored = stored[:, :, None] if len(spatial) == 2 else stored
    affine, geometry = _geometry(header, spatial)
    numbers = [int(found[1]) for key in header if (found := SEGMENT.fullmatch(key))]
    if numbers and wanted.as_mask:
        layers = voxels.upright(stored.reshape(*stored.shape[:3], -1), affine, "NRRD", geometry, colour=False)
        return _segments(header, numbers, layers)
    if COLOURS.intersection(header.get("kinds", ())) or (
        len(spatial) == 2 and stored.dtype == np.uint8 and stored.shape[3:] in ((3,), (4,))
    ):
        return voxels.upright(stored, affine, "NRRD", geometry)
    return voxels.upright(voxels.one_volume(stored, wanted)[..., None], affine, "NRRD", geometry)


def _names(head: bytes) -> dict[str, str]:
    """Slicer writes them in UTF-8, of which pynrrd keeps only the ASCII."""
    return dict(re.findall(r"^(Segment\d+_Name):=(.*?)\r?$", head.decode("utf-8", "replace"), re.M))


def _voxels(header: Mapping[str, Any], sizes: list[int], body: memoryview) -> Array:
    voxels.check_shape(sizes)
    dtype, encoding = np.dtype(nrrd.reader._determine_datatype(header)), header["encoding"].lower()
    length, skip = math.prod(sizes) * dtype.itemsize, int(header.get("byte skip", header.get("byteskip", 0)))
    for _ in range(int(header.get("line skip", header.get("lineskip", 0)))):
        body = body[bytes(body[: voxels.CHUNK]).index(b"\n") + 1 :]
    if encoding in ("ascii", "text", "txt"):
        return np.array(bytes(body).split(), float).astype(dtype).reshape(sizes, order="F")
    unpacked: bytes | memoryview | Array = body
    if encoding in ("gzip", "gz"):
        unpacked = voxels.inflate(body, length + skip) if skip >= 0 else gzip.decompress(body)
    elif encoding in ("bzip2", "bz2"):
        unpacked = bz2.decompress(body)
    elif encoding != "raw":
        raise BadImage(f"its voxels are encoded as {encoding}; save it raw or with gzip")
    return voxels.array_in(unpacked, dtype, sizes, skip if skip >= 0 else max(len(unpacked) - length, 0))


def _spatial_axes(header: Mapping[str, Any]) -> list[int]:
    if "space directions" in header:
        axes = [axis for axis, step in enumerate(header["space directions"]) if not np.isnan(step).any()]
    else:
        axes = [axis for axis, kind in enumerate(header.get("kinds", ())) if kind in SPATIAL]
    return (axes or list(range(header["dimension"])))[:3]


def _geometry(header: Mapping[str, Any], spatial: list[int]) -> tuple[Array, Geometry]:
    """Without a named space it is ITK's, whose coordinates rise to the left, the back and the top."""
    space = header.get("space", "").lower()
    letters = "".join(word[0] for word in space.split("-")) if "-" in space else space
    to_ras = (
        np.array([TO_RAS[letter] for letter in letters[:3]])
        if re.match("[rl][ap][si]", letters)
        else voxels.LPS_TO_RAS
    )
    scale = MILLIMETRES_IN.get((header.get("space units") or [""])[0], 1.0)
    if "space directions" in header:
        steps = np.asarray(header["space directions"], float)[spatial, :3] * scale
        origin = np.asarray(header.get("space origin", np.zeros(3)), float)[:3] * scale
        return voxels.affine_of(steps, origin, to_ras), "position" if "space origin" in header else "spacing"
    sizes = np.asarray(header.get("spacings", np.full(header["dimension"], np.nan)), float)[spatial]
    affine = voxels.affine_of(np.diag(np.nan_to_num(sizes, nan=1)), np.zeros(3), to_ras)
    return affine, "none" if np.isnan(sizes[:2]).any() else "spacing"


def _segments(header: Mapping[str, Any], numbers: list[int], layers: Image) -> Structures:
    """Segments that overlap lie in different layers. Older files have a layer for each, and say nothing."""
    stacks = np.moveaxis(layers.values, 3, 0) if layers.values.ndim == 4 else layers.values[None]

    def draw(layer: int, value: int | None, _: Image) -> Image:
        return replace(layers, values=stacks[layer] != 0 if value is None else stacks[layer] == value)

    items = []
    for number in numbers:
        layer = int(header.get(f"Segment{number}_Layer", number if len(stacks) > 1 else 0))
        value = int(header[key]) if (key := f"Segment{number}_LabelValue") in header else None
        if layer >= len(stacks):
            raise BadImage(f"it is damaged (its segment {number} names a layer that it lacks)")
        label = value if value is not None and len(stacks) == 1 else number + 1
        items.append(Structure(label, header[f"Segment{number}_Name"], partial(draw, layer, value)))
    return Structures(items)
