"""Finds the images under a folder, and the masks that belong to them."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from radloom.images.readers import HEAD, kind_of
from radloom.locations import STATE

IMAGE = re.compile(r"\.(png|jpe?g|jfif|tiff?|bmp|gif|webp|p[gpbn]m|dcm|dicom|ima|nii(\.gz)?|npy)$", re.I)
CLUTTER = re.compile(
    r"^(\.|~\$|__macosx$|thumbs\.db$|dicomdir$|readme|licen[cs]e)"
    r"|\.(txt|md|[ct]sv|xlsx?|ods|json|xml|ya?ml|html?|pdf|docx?|ini|log|zip|tgz|tar(\.\w+)?|py|ipynb)$",
    re.I,
)
MASK = re.compile(r"(.+)[-_. ](mask|seg|segmentation)(_\d+)?$", re.I)
LIKE_A_MASK = re.compile(r"(^|/)(masks?|segs?|segmentations?)(/|$)", re.I)


def stem(path: str) -> str:
    return IMAGE.sub("", path)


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


def _mentions_a_mask(name: str) -> bool:
    """Spares most names the regular expressions."""
    return "mask" in name.lower() or "seg" in name.lower()


def separate_masks(paths: Iterable[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The images, and masks by their image's stem: `x_mask.png`, or `masks/x.png` for `images/x.png`."""
    stems = {path: stem(path) for path in paths}
    known = {name.lower(): name for name in stems.values()}
    images, masks = [], defaultdict(list)
    for path, name in stems.items():
        if _mentions_a_mask(name) and (MASK.match(name) or LIKE_A_MASK.search(name)):
            owner = suffixed[1] if (suffixed := MASK.match(name)) else name
            twin = re.sub(r"(^|/)mask(s?)/", r"\1image\2/", owner.lower())
            masks[known.get(twin, owner) if twin != owner.lower() else owner].append(path)
        else:
            images.append(path)
    return images, masks


def masks_beside(root: Path, images: Iterable[str]) -> dict[str, list[str]]:
    folders = {posixpath.dirname(image) for image in images}
    return separate_masks(
        posixpath.join(folder, name)
        for folder in folders
        if (root / folder).is_dir()
        for name in sorted(os.listdir(root / folder))
        if _mentions_a_mask(name) and MASK.match(stem(name)) and IMAGE.search(name)
    )[1]
