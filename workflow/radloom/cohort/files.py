"""Finds the images under a folder."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from radloom.images.readers import HEAD, kind_of
from radloom.locations import STATE

PICTURES, VOLUMES = "png|jpe?g|jfif|tiff?|bmp|gif|webp|p[gpbn]m", r"nii(\.gz)?|nrrd|nhdr|mh[ad]|npy"
IMAGE = re.compile(rf"\.({PICTURES}|{VOLUMES}|dcm|dicom|ima)$", re.I)
PICTURE = re.compile(rf"\.({PICTURES})$", re.I)
NOT_DICOM = re.compile(rf"\.({PICTURES}|{VOLUMES})$", re.I)
DETACHED = re.compile(r"\.(nhdr|mhd)$", re.I)
CLUTTER = re.compile(
    r"^(\.|~\$|__macosx$|thumbs\.db$|dicomdir$|readme|licen[cs]e)"
    r"|\.(txt|md|[ct]sv(\.\w+)?|xlsx?|ods|json|xml|ya?ml|html?|pdf|docx?|ini|log|zip|tgz|tar(\.\w+)?|py|ipynb)$"
    r"|\.z?raw(\.gz)?$",  # the voxels of a detached header
    re.I,
)


def stem(path: str) -> str:
    dot = path.rfind(".", 0, -3)  # not that of .gz
    return path[:dot] if dot >= 0 and IMAGE.match(path, dot) else path


def walk(root: Path, output: Path | None, known: Callable[[str], bool]) -> tuple[list[str], list[str]]:
    """Images, and files that are neither images nor known clutter, as sorted relative paths.

    A file that is `known` for an image is not opened.
    """
    images: list[str] = []
    others: list[str] = []
    passed_over = frozenset([os.path.realpath(output)] if output else [])
    for relative, entry in _files(str(root), "", passed_over):
        is_image = IMAGE.search(entry.name) or known(entry.path) or _looks_like_image(entry)
        (images if is_image else others).append(relative)
    return sorted(images), sorted(others)


def _files(folder: str, prefix: str, passed_over: frozenset[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    passed_over |= {os.path.realpath(folder)}  # a link back to a folder above would never end
    with os.scandir(folder) as entries:
        for entry in entries:
            if CLUTTER.search(entry.name):
                continue
            if not entry.is_dir():
                yield prefix + entry.name, entry
            elif os.path.realpath(entry) not in passed_over and not os.path.isdir(f"{entry.path}/{STATE}"):
                yield from _files(entry.path, f"{prefix}{entry.name}/", passed_over)


def _looks_like_image(entry: os.DirEntry[str]) -> bool:
    if not entry.is_file() or entry.name.lower().endswith(".gz"):
        return False
    with open(entry, "rb") as file:
        return kind_of(file.read(HEAD)) is not None
