"""Reads an image by what it holds, whatever its name says. Each module decodes one kind."""

import importlib
import warnings

import numpy as np

from radloom.errors import BadImage
from radloom.images.image import Image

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


def kind_of(head: bytes) -> str | None:
    return next((kind for offset, magic, kind in SIGNATURES if head.startswith(magic, offset)), None)


def decode(data: bytes) -> Image:
    if not data:
        raise BadImage("the file is empty")
    if not (kind := kind_of(data)):
        raise BadImage("it is not a PNG, JPEG, TIFF, BMP, PGM, DICOM, NIfTI or .npy image")
    reader = importlib.import_module(f"{__name__}.{kind}")
    try:
        with warnings.catch_warnings(action="ignore"):
            image: Image = reader.read(data)
    except (BadImage, MemoryError, ImportError):
        raise
    except Exception as error:  # the bytes are in memory, so whatever a decoder raises is about them
        raise BadImage(f"it is damaged or truncated ({' '.join(str(error).split())[:200]})") from error
    return checked(image)


def checked(image: Image) -> Image:
    if image.values.dtype.kind == "f" and not np.isfinite(image.values).all():
        raise BadImage("it has NaN or infinite pixels")
    return image
