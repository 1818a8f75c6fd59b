"""Reads an image by what it holds, whatever its name says. Each module decodes one kind."""

import importlib
import os
import re
import sys
from typing import Any

import numpy as np
import PIL.Image

from radloom.errors import BadImage
from radloom.images.image import Image
from radloom.images.readers import npy
from radloom.images.readers.files import Bundle, Hashed
from radloom.images.readers.guard import guarded
from radloom.images.readers.options import Wanted
from radloom.images.structures import Mask

# Offset, leading bytes, and the module that reads such a file. Modules load on first use.
SIGNATURES: list[tuple[int, tuple[bytes, ...], str]] = [
    (128, (b"DICM",), "dicom"),
    (0, (b"\x89PNG", b"\xff\xd8\xff", b"BM", b"GIF8", b"RIFF"), "raster"),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tiff"),
    (0, (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"), "netpbm"),
    (0, (b"\x93NUMPY",), "npy"),
    (0, (b"NRRD000",), "nrrd"),
    (0, (b"ObjectType", b"NDims"), "metaimage"),
    (344, (b"n+1\0",), "nifti"),
    (4, (b"n+2\0",), "nifti"),
    (0, (b"\x1f\x8b",), "nifti"),
    (0, (b"\x02\0", b"\x08\0"), "dicom"),  # saved without the preamble
]
HEAD = 348
FORMATS = "PNG, JPEG, TIFF, BMP, PGM, DICOM, NIfTI, NRRD, MetaImage or .npy"
WITH_VOLUMES = ("dicom", "nifti", "nrrd", "metaimage")  # their readers take what is `Wanted`
LONGEST_TEXT_HEADER = 1 << 16
DATA_FILE = {
    "nrrd": re.compile(rb"^data ?file: *(.+?)\s*$", re.M),
    "metaimage": re.compile(rb"^ElementDataFile *= *+(?!local\s)(.+?)\s*$", re.M | re.I),
}
ANYTHING = Wanted()


def kind_of(head: bytes) -> str | None:
    return next((kind for offset, magic, kind in SIGNATURES if head.startswith(magic, offset)), None)


def is_plainly_dicom(path: str, head: bytes) -> bool:
    """Whether it is meant to be, readable or not. Two leading bytes alone may be chance."""
    return head.startswith(b"DICM", 128) or path.lower().endswith((".dcm", ".dicom", ".ima"))


def data_file(head: bytes) -> str | None:
    """The file that a detached header names for its voxels, from the header's folder."""
    pattern = DATA_FILE.get(kind_of(head) or "")
    found = pattern and pattern.search(head[:LONGEST_TEXT_HEADER])
    return os.fsdecode(found[1]).replace("\\", "/") if found else None


def decode(data: bytes) -> Image:
    return as_image(decode_any(data, ANYTHING))


def as_image(read: Mask) -> Image:
    if not isinstance(read, Image):
        raise BadImage("it is a set of outlines, with no pixels of a scan; give it as a mask")
    return read


def decode_any(data: bytes, wanted: Wanted, *detached: bytes) -> Mask:
    if not data:
        raise BadImage("the file is empty")
    if not (kind := kind_of(data)):
        raise BadImage(f"it is not a {FORMATS} image")
    module = importlib.import_module(f"{__name__}.{kind}")
    with guarded():
        read: Mask = module.read(data, wanted, *detached) if kind in WITH_VOLUMES else module.read(data)
    return read


def read_files(source: Hashed | Bundle, wanted: Wanted) -> Mask:
    first, *others = source.files if isinstance(source, Bundle) else [source]
    data = first.read()
    if name := data_file(data):
        beside = os.path.join(os.path.dirname(first.path), name)
        if not others and not os.path.isfile(beside):
            raise BadImage(
                f"its header says that its voxels are in {name!r}, which is not a file beside it; "
                "put that there, or save both as one .nrrd or .mha file"
            )
        return decode_any(data, wanted, (others[0] if others else Hashed(beside)).read())
    if not others:
        return decode_any(data, wanted)
    from radloom.images.readers import dicom_folders

    return dicom_folders.read_series([first, *others], wanted)


def read_image(path: str) -> Image:
    return as_image(read_files(Hashed(path), ANYTHING))


def convert(given: Any, wanted: Wanted = ANYTHING) -> Image:
    """An array, or an image of Pillow's or nibabel's, as its file would be read."""
    if isinstance(given, PIL.Image.Image):
        from radloom.images.readers import raster

        with guarded():
            data = raster.file_behind(given)
            return decode(data) if data and kind_of(data) else raster.from_pillow(given)
    # Importing nibabel is slow, and whoever holds one of its images has done so.
    if (nibabel := sys.modules.get("nibabel")) and isinstance(given, nibabel.spatialimages.SpatialImage):
        from radloom.images.readers import nifti

        with guarded():
            return nifti.from_nibabel(given, wanted)
    return npy.from_array(np.asarray(given))
