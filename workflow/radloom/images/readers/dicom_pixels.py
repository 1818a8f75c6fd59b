"""A DICOM file's stored values. imagecodecs decodes them, so no result depends on pydicom's plugins."""

import io
import math
import re
import zlib
from collections.abc import Callable

import imagecodecs
import numpy as np
import pydicom
from pydicom import Dataset, encaps, pixels, uid

from radloom.base import Array
from radloom.errors import BadImage, MissingCodec
from radloom.images.image import stored_range
from radloom.images.readers.dicom_header import PIXEL_DATA, Header, short

PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
NO_PIXELS = "it is a DICOM file with no pixels, or is truncated"
# By uncompressed transfer syntax: the bytes from the start of the pixels' element to its value.
NATIVE: dict[str, int] = {uid.ImplicitVRLittleEndian: 8, uid.ExplicitVRLittleEndian: 12}
END_OF_IMAGE, START_OF_SCAN = b"\xff\xd9", b"\xff\xda"
SAYS_YCBCR = re.compile(rb"JFIF\x00|Adobe.{6}\x01", re.DOTALL)  # segments of a JPEG stream's header


def frames_in(data: bytes, header: Header) -> Array:
    """A file's stored values as (frames, rows, columns, samples). Plain grey ones are not copied."""
    dataset, shape = header.dataset, (header.frames, *header.shape, 1)
    bits, used = short(dataset, "BitsAllocated"), short(dataset, "BitsStored")
    start = header.end + NATIVE.get(header.syntax, 0)
    length = math.prod(shape) * bits // 8
    if (
        start > header.end
        and bits in (8, 16, 32)
        and short(dataset, "SamplesPerPixel") == 1
        and data.startswith(PIXEL_DATA, header.end)
        and 0 < length <= int.from_bytes(data[start - 4 : start], "little") <= len(data) - start
    ):
        kind = "i" if short(dataset, "PixelRepresentation") else "u"
        values = np.frombuffer(data, f"<{kind}{bits // 8}", math.prod(shape), start).reshape(shape)
        low, high = stored_range(used or bits, kind == "i")
        if used in (0, bits) or (low <= values.min() and values.max() <= high):
            return values
        return np.asarray(values << (bits - used) >> (bits - used))  # the other bits may hold an overlay
    whole = pydicom.dcmread(io.BytesIO(data), force=True)
    if not any(tag in whole for tag in PIXEL_TAGS):
        raise BadImage(NO_PIXELS)
    return stored_values(whole, header.frames)


def stored_values(dataset: Dataset, frames: int) -> Array:
    """As (frames, rows, columns, samples), with colour in RGB."""
    shape = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
    syntax = _syntax(dataset)
    if decode := DECODERS.get(syntax):
        extended = "ExtendedOffsetTable" in dataset
        offsets = (dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths) if extended else None
        streams = encaps.generate_frames(dataset.PixelData, number_of_frames=frames, extended_offsets=offsets)
        stack = np.stack([np.atleast_3d(decode(stream, dataset)) for stream in streams])
        if stack.shape[1:] != shape or len(stack) < frames:
            raise BadImage("it is damaged or truncated (its pixels do not have the size in its header)")
        return _as_declared(stack, dataset)
    if syntax == uid.RLELossless:
        return pixels.pixel_array(dataset, decoding_plugin="pydicom").reshape(-1, *shape)
    if syntax in uid.UncompressedTransferSyntaxes:
        return pixels.pixel_array(dataset).reshape(-1, *shape)
    raise MissingCodec(f"it needs a codec for {syntax.name}, which radloom lacks; export it uncompressed")


def _syntax(dataset: Dataset) -> uid.UID:
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return uid.UID(dataset.file_meta.TransferSyntaxUID)


def _as_declared(decoded: Array, dataset: Dataset) -> Array:
    """Most codecs know no sign, and hold two's complement in the stored bits (PS3.5 8.2)."""
    kind = "i" if dataset.PixelRepresentation else "u"
    values: Array = decoded.astype(f"{kind}{max(dataset.BitsAllocated // 8, decoded.itemsize)}", copy=False)
    if values.dtype.kind != decoded.dtype.kind:
        unused = 8 * values.itemsize - dataset.BitsStored
        values = values << unused >> unused
    return values


def _to_rgb(frame: Array, dataset: Dataset) -> Array:
    """For codecs that return the samples as they were given them."""
    is_ybr = dataset.PhotometricInterpretation in ("YBR_FULL", "YBR_FULL_422")
    return pixels.convert_color_space(frame, "YBR_FULL", "RGB") if is_ybr else frame


def _whole(stream: bytes) -> bytes:
    if END_OF_IMAGE not in stream:  # libjpeg would make up the rest
        raise BadImage("it is damaged or truncated (a JPEG frame has no end)")
    return stream


def _lossy_jpeg(stream: bytes, dataset: Dataset) -> Array:
    header = stream.partition(START_OF_SCAN)[0]
    plain_rgb = dataset.PhotometricInterpretation == "RGB" and not SAYS_YCBCR.search(header)
    space = "RGB" if plain_rgb else None  # left to itself, libjpeg takes unmarked colour for YCbCr
    return np.asarray(imagecodecs.jpeg_decode(_whole(stream), colorspace=space, outcolorspace=space))


def _lossless_jpeg(stream: bytes, dataset: Dataset) -> Array:
    space = "RGB" if dataset.SamplesPerPixel == 3 else None  # the same in and out, so nothing is converted
    return _to_rgb(imagecodecs.jpeg_decode(_whole(stream), colorspace=space, outcolorspace=space), dataset)


def _jpeg_ls(stream: bytes, dataset: Dataset) -> Array:
    return _to_rgb(imagecodecs.jpegls_decode(stream), dataset)


def _jpeg_2000(stream: bytes, dataset: Dataset) -> Array:
    return _to_rgb(imagecodecs.jpeg2k_decode(stream), dataset)


def _jpeg_xl(stream: bytes, _: Dataset) -> Array:
    return np.asarray(imagecodecs.jpegxl_decode(stream))


def _uncompressed(stream: bytes, dataset: Dataset) -> Array:
    shape = (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel)
    frame: Array = np.frombuffer(stream, f"<u{dataset.BitsAllocated // 8}", int(np.prod(shape)))
    if dataset.get("PlanarConfiguration"):
        frame = frame.reshape(dataset.SamplesPerPixel, -1).T
    return _to_rgb(frame.reshape(shape), dataset)


def _deflated(stream: bytes, dataset: Dataset) -> Array:
    length = dataset.Rows * dataset.Columns * dataset.SamplesPerPixel * dataset.BitsAllocated // 8
    return _uncompressed(zlib.decompressobj(-zlib.MAX_WBITS).decompress(stream, length), dataset)


# By transfer syntax (PS3.6 table A-1).
DECODERS: dict[str, Callable[[bytes, Dataset], Array]] = {
    f"1.2.840.10008.1.2.{ending}": decoder
    for decoder, endings in (
        (_lossy_jpeg, ("4.50", "4.51", "4.52", "4.53", "4.54", "4.55", "4.56")),
        (_lossless_jpeg, ("4.57", "4.70")),
        (_jpeg_ls, ("4.80", "4.81")),
        (_jpeg_2000, ("4.90", "4.91", "4.92", "4.93", "4.201", "4.202", "4.203")),
        (_jpeg_xl, ("4.110", "4.111", "4.112")),
        (_uncompressed, ("1.98",)),
        (_deflated, ("8.1",)),
    )
    for ending in endings
}
