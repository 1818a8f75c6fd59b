"""TIFF, at its full resolution. Its pages are a volume's slices, unless the file calls them channels."""

import io
import math
import struct
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from radloom.base import Array
from radloom.errors import BadImage, MissingCodec
from radloom.images.image import Image, check_size, from_samples
from radloom.images.readers.lengths import MILLIMETRES_IN
from radloom.images.turns import ORIENTATIONS

SCREEN_PIXELS = (25.4 / 72, 25.4 / 96)  # mm. Converters write these defaults per centimetre too
BESIDE_A_SLIDE = ("Thumbnail", "Label", "Macro")
UNDESCRIBED = ("generic", "shaped", "uniform")  # kinds of series whose files name no resolution levels


def read(data: bytes) -> Image:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        first = file.pages.first
        check_size(first.imagelength, first.imagewidth, first.imagedepth)
        series = _pictures(file)
        page = series[0].keyframe
        pixels = page.imagelength * page.imagewidth
        planes = sum(each.size for each in series) // (pixels * page.samplesperpixel)
        check_size(page.imagelength, page.imagewidth, planes)
        _check_whole(file, data, planes)
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            name = getattr(page.compression, "name", page.compression)
            raise MissingCodec(f"it needs the {name} codec, which imagecodecs lacks; save it uncompressed")
        samples = np.concatenate([_samples(each) for each in series])
        image = _interpreted(samples, page, has_channels="C" in _axes(series[0]))
        turn = ORIENTATIONS.get(page.tags.valueof("Orientation", 0))
        if turn:
            image.stand_upright(turn)
        if spacing := _spacing(file, page):
            image.set_spacing(*(spacing[::-1] if turn and turn.axes[1] == 2 else spacing))
    return image


def _pictures(file: Any) -> list[Any]:
    """The file's series, without those that it marks as smaller versions or as trimmings."""
    every = [level for each in file.series for level in (each.levels if each.kind in UNDESCRIBED else [each])]
    kept = [
        each
        for each in every
        if not (each.keyframe.is_reduced or each.keyframe.is_mask or each.name in BESIDE_A_SLIDE)
    ] or every[:1]
    if len({(each.keyframe.shaped, each.keyframe.photometric) for each in kept}) > 1:
        raise BadImage("its pages differ in size or kind, so they are not one volume; save each on its own")
    if len(kept) > 1 and file.is_ome:
        raise BadImage(f"it holds {len(kept)} separate images; save each on its own")
    if any(page is None for each in kept for page in each.pages):
        raise BadImage("it is truncated, or some of its planes are in other files; save it as one file")
    return kept


def _check_whole(file: Any, data: bytes, planes: int) -> None:
    """tifffile reads the pages that it finds, and only logs that the others are missing."""
    (following,) = struct.unpack_from(file.tiff.offsetformat, data, file.pages.next_page_offset)
    if following >= len(data) or planes < (file.imagej_metadata or {}).get("images", 1):
        raise BadImage("it is truncated: some of its pages are missing")


def _axes(series: Any) -> str:
    """tifffile writes an array of (rows, columns, 2) as pages that are two pixels wide."""
    return "YXC" if (series.axes, series.shape[-1]) == ("QYX", 2) else str(series.axes)


def _samples(series: Any) -> Array:
    """As (slices, rows, columns, channels)."""
    axes, shape = _axes(series), series.shape
    stacked = [at for at, axis in enumerate(axes) if axis not in "YXCS"]
    if sum(shape[at] > 1 for at in stacked) > 1:
        raise BadImage(f"it holds several volumes, of shape {shape} ({axes}); save the one to be measured")
    if "C" in axes and "S" in axes:
        raise BadImage("it has several channels, each in colour; save the one to be measured")
    order = [*stacked, *(axes.index(axis) for axis in "YXCS" if axis in axes)]
    slices = math.prod(shape[at] for at in stacked)
    rows, columns = (shape[axes.index(axis)] for axis in "YX")
    return np.asarray(series.asarray().transpose(order).reshape(slices, rows, columns, -1))


def _interpreted(samples: Array, page: Any, has_channels: bool) -> Image:
    bits, indices = page.bitspersample, None
    if page.photometric == PHOTOMETRIC.PALETTE and not has_channels:
        indices = samples[..., 0].astype(np.uint16)
        # The standard asks for 16-bit colours, but most writers start from 8 bits.
        palette = page.colormap.T
        samples, bits = (palette >> 8 if palette.max() > 255 else palette)[indices], 8
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        full = 2**bits - 1
        samples = np.rint((full - samples[..., :3]) * (1 - samples[..., 3:4] / full)).astype(samples.dtype)
    elif page.photometric == PHOTOMETRIC.YCBCR and page.compression not in (6, 7):
        samples = samples[..., :1]  # luminance; JPEG decoding has already made RGB
    elif page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE) and page.samplesperpixel > 1:
        with_alpha = page.samplesperpixel == 2 and any(page.extrasamples)
        has_channels = not with_alpha and page.samplesperpixel != 3
    image = from_samples(samples, "TIFF", bits, colour=not has_channels)
    image.encoding.inverted = page.photometric == PHOTOMETRIC.MINISWHITE
    image.encoding.stored = indices
    return image


def _spacing(file: Any, page: Any) -> tuple[float, float] | None:
    """Millimetres between the stored rows, and between the columns."""
    if file.is_ome:
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        if pixels is not None and pixels.get("PhysicalSizeX") and pixels.get("PhysicalSizeY"):
            sizes = [float(pixels.attrib[f"PhysicalSize{axis}"]) for axis in "YX"]
            return _in_millimetres(sizes, [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "YX"])
    if "XResolution" not in page.tags or not all(page.resolution):
        return None
    sizes = [1 / density for density in reversed(page.resolution)]
    if unit := (imagej := file.imagej_metadata or {}).get("unit"):
        return _in_millimetres(sizes, [imagej.get("yunit", unit), unit])
    spacing = _in_millimetres(sizes, [getattr(page.resolutionunit, "name", "")] * 2)
    return None if spacing and np.isclose(spacing[0], SCREEN_PIXELS, rtol=1e-3).any() else spacing


def _in_millimetres(sizes: list[float], units: list[str]) -> tuple[float, float] | None:
    down, across = (
        size * MILLIMETRES_IN.get(str(unit).lower(), 0) for size, unit in zip(sizes, units, strict=True)
    )
    return (down, across) if down > 0 and across > 0 else None
