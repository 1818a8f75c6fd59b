"""Reads an image by what it holds, whatever its name says. Each module decodes one kind."""

import importlib
import re
import sys
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import PIL.Image

from radloom.errors import BadImage, RadloomError
from radloom.images.image import Image
from radloom.images.readers import npy

Result = TypeVar("Result")

# Offset, leading bytes, and the module that reads such a file. Modules load on first use.
SIGNATURES: list[tuple[int, tuple[bytes, ...], str]] = [
    (128, (b"DICM",), "dicom"),
    (0, (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"GIF8", b"RIFF"), "raster"),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tiff"),
    (0, (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"), "netpbm"),
    (0, (b"\x93NUMPY",), "npy"),
    (344, (b"n+1\0",), "nifti"),
    (4, (b"n+2\0",), "nifti"),
    (0, (b"\x1f\x8b",), "nifti"),
    (0, (b"\x02\0", b"\x08\0"), "dicom"),  # saved without the preamble
]
HEAD = 348
NO_MEMORY = re.compile("(out of|insufficient|not enough) memory", re.I)  # as codecs written in C put it


def kind_of(head: bytes) -> str | None:
    return next((kind for offset, magic, kind in SIGNATURES if head.startswith(magic, offset)), None)


def decode(data: bytes) -> Image:
    if not data:
        raise BadImage("the file is empty")
    if not (kind := kind_of(data)):
        raise BadImage("it is not a PNG, JPEG, TIFF, BMP, PGM, DICOM, NIfTI or .npy image")
    image: Image = _guarded(importlib.import_module(f"{__name__}.{kind}").read, data)
    return image


def convert(given: Any) -> Image:
    """An array, or an image of Pillow's or nibabel's, as its file would be read."""
    if isinstance(given, PIL.Image.Image):
        from radloom.images.readers import raster

        data = _guarded(raster.file_behind, given)
        return decode(data) if data and kind_of(data) else _guarded(raster.from_pillow, given)
    # Importing nibabel is slow, and whoever holds one of its images has done so.
    if (nibabel := sys.modules.get("nibabel")) and isinstance(given, nibabel.spatialimages.SpatialImage):
        from radloom.images.readers import nifti

        return _guarded(nifti.from_nibabel, given)
    return npy.from_array(np.asarray(given))


def _guarded(read: Callable[[Any], Result], source: object) -> Result:
    try:
        with warnings.catch_warnings(action="ignore"):
            return read(source)
    except (RadloomError, MemoryError, ImportError):
        raise
    except Exception as error:  # the bytes are in memory, so whatever else a decoder raises is about them
        if NO_MEMORY.search(str(error)):
            raise MemoryError from error
        raise BadImage(f"it is damaged or truncated ({' '.join(str(error).split())[:200]})") from error
