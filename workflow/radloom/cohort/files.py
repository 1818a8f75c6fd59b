"""Finds the images under a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from radloom.images.readers import HEAD, kind_of
from radloom.locations import STATE

IMAGE = re.compile(r"\.(png|jpe?g|jfif|tiff?|bmp|gif|webp|p[gpbn]m|dcm|dicom|ima|nii(\.gz)?|npy)$", re.I)
CLUTTER = re.compile(
    r"^(\.|~\$|__macosx$|thumbs\.db$|dicomdir$|readme|licen[cs]e)"
    r"|\.(txt|md|[ct]sv(\.\w+)?|xlsx?|ods|json|xml|ya?ml|html?|pdf|docx?|ini|log|zip|tgz|tar(\.\w+)?|py|ipynb)$",
    re.I,
)


def stem(path: str) -> str:
    dot = path.rfind(".", 0, -3)  # not that of .gz
    return path[:dot] if dot >= 0 and IMAGE.match(path, dot) else path


def walk(root: Path, output: Path | None) -> tuple[list[str], list[str]]:
    """Images, and files that are neither images nor known clutter, as sorted relative paths."""
    images: list[str] = []
    others: list[str] = []
    passed_over = frozenset([os.path.realpath(output)] if output else [])
    for relative, entry in _files(str(root), "", passed_over):
        (images if IMAGE.search(entry.name) or _looks_like_image(entry) else others).append(relative)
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
