"""Tells masks from images, and finds whose they are: by name, or else by name and pixels."""

import itertools
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cache, partial
from pathlib import Path

import numpy as np

from radloom.cohort.files import CLUTTER, IMAGE, stem
from radloom.errors import BadImage
from radloom.images.readers import read_image

MASK = re.compile(r"(.+)[-_. ](mask|seg|segmentation)(_\d+)?$", re.I)
LIKE_A_MASK = re.compile(r"(^|/)(masks?|segs?|segmentations?)(/|$)", re.I)
# These suggest a mask, but a picture could be called so too.
HINT = r"(?:gt|ground[-_ ]?truth|truth|label(?:map)?|roi|anno(?:t|tation)?|contour|outline|mask|seg)s?"
HINTED = re.compile(rf"(?<![a-z]){HINT}(?![a-z])", re.I)
ENDS_IN_A_HINT = re.compile(rf"(?<![a-z]){HINT}$", re.I)
SIDE_FOLDER = re.compile(rf"(?<![^/])(?:{HINT}|im(?:age|g)s?)/", re.I)
IMAGE_ENDINGS = ("_image", "_img", "-image", "-img")
WORD_END = re.compile(r"[-_. ]|(?<=\d)(?=[A-Za-z])")
SAMPLE = 3  # files that are read of each kind of name
MOST_LABELS = 32
HOW_TO_GIVE_MASKS = "Give a sheet with a `mask` column, or put x_mask.png beside each image x.png."

type Masks = dict[str, list[str]]  # by their image's stem
type Judge = Callable[[str, bool], bool | None]  # `_holds_a_mask`, within one folder


def separate_masks(
    root: Path, paths: Iterable[str], listed: Set[str] = frozenset()
) -> tuple[list[str], Masks]:
    """The images, and the masks. If images are `listed`, only their masks are looked for by pixels."""
    images, masks = _by_name(paths)
    judge = cache(partial(_holds_a_mask, root))
    # It takes a second round to see that x_a_1 is named after x, and not after the mask x_a.
    while found := _by_pixels(root, images, listed, judge):
        images = [path for path in images if path not in found]
        for path, owner in found.items():
            masks[stem(owner or path)].append(path)
    return images, masks


def masks_beside(root: Path, images: Set[str]) -> Masks:
    paths = [
        posixpath.join(folder, name)
        for folder in set(map(posixpath.dirname, images))
        if (root / folder).is_dir()
        for name in sorted(os.listdir(root / folder))
    ]
    others = [path for path in paths if path not in images and IMAGE.search(path)]
    others = [path for path in others if not CLUTTER.search(posixpath.basename(path))]
    return separate_masks(root, [*sorted(images), *others], images)[1] if others else {}


def masks_of_series(folders: Mapping[str, str], strays: Iterable[str]) -> Masks:
    """By each series' name: the masks that are named after it, or lie in a folder that holds it and no other.

    `folders` has each series' name, and the folder that its files are in.
    """
    strays = list(strays)
    _, named = _by_name([*folders, *strays])
    masks = {}
    for name in folders:
        if found := [path for path in named.get(name, ()) if path != name]:
            masks[name] = found
    below = defaultdict(list)
    for name, folder in folders.items():
        for above in (Path(folder), *Path(folder).parents):
            below[above].append(name)
    taken = {path for found in masks.values() for path in found}
    for path in (path for path in strays if path not in taken):
        owners = next((below[above] for above in Path(path).parents if above in below), [])
        if len(owners) == 1:
            masks.setdefault(owners[0], []).append(path)
    return masks


def _mentions_a_mask(name: str) -> bool:
    """Spares most names the regular expressions."""
    return "mask" in name.lower() or "seg" in name.lower()


def _by_name(paths: Iterable[str]) -> tuple[list[str], Masks]:
    """`x_mask.png`, or `masks/x.png` for `images/x.png`."""
    stems = {path: stem(path) for path in paths}
    known = {name.lower(): name for name in stems.values()}
    images, masks = [], defaultdict(list)
    for path, name in stems.items():
        if _mentions_a_mask(name) and (MASK.match(name) or LIKE_A_MASK.search(name)):
            owner = suffixed[1] if (suffixed := MASK.match(name)) else name
            twin = re.sub(r"(^|/)mask(s?)/", r"\1image\2/", owner.lower())
            owner = known.get(twin, owner) if twin != owner.lower() else owner
            if owner.lower() not in known:
                owner = next(filter(None, (known.get(twin + end) for end in IMAGE_ENDINGS)), owner)
            masks[owner].append(path)
        else:
            images.append(path)
    return images, masks


def _by_pixels(root: Path, paths: list[str], listed: Set[str], judge: Judge) -> dict[str, str]:
    """Each mask's image, or "" if it has none. Files that are named alike are judged by a few of them."""
    kinds: dict[str, dict[str, str]] = defaultdict(dict)
    for path, owner, kind in _namesakes(paths):
        if not listed or (owner in listed and path not in listed):
            kinds[kind][path] = owner
    masks: dict[str, str] = {}
    for kind, owners in kinds.items():
        hinted = bool(HINTED.search(kind))
        by_size = sorted(owners, key=lambda path: _size(root / path))
        # A picture among masks would be the largest file, and a mask among pictures the smallest.
        order = dict.fromkeys([by_size[0], by_size[-1], by_size[len(by_size) // 2], *by_size])
        telling = (path for path in order if judge(path, hinted) is not None)
        sample = list(itertools.islice(telling, SAMPLE))
        found = [path for path in sample if judge(path, hinted)]
        if found and owners[found[0]] and judge(owners[found[0]], False):
            continue  # the images themselves are drawings
        all_blank_but_named_so = not sample and hinted and all(owners.values())
        if (found and found == sample) or all_blank_but_named_so:
            masks |= owners
        elif found:
            masks |= {path: owner for path, owner in owners.items() if judge(path, hinted)}
    return {path: owner for path, owner in masks.items() if owner not in masks}


def _namesakes(paths: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each file that is named after another, or like a mask: its path, the other's, and its kind of name.

    The kind is what the name adds to the other's, as in `*_gt.png`.
    """
    side = cache(lambda folder: (SIDE_FOLDER.sub("", folder), "".join(SIDE_FOLDER.findall(folder))))
    places = []
    named: dict[str, dict[str, list[str]]] = defaultdict(dict)  # images/ and labels/ count as one folder
    for path in paths:
        file = path.rpartition("/")[2]
        folder, sides = side(path.removesuffix(file))
        name, beside = stem(file), named[folder]
        beside.setdefault(name, []).append(path)
        if name.endswith(IMAGE_ENDINGS):
            beside.setdefault(name[: max(name.rfind("_"), name.rfind("-"))], []).append(path)
        else:
            places.append((path, name, file[len(name) :], sides, beside))
    for path, name, extension, sides, beside in places:
        bases = [name] if len(beside[name]) > 1 else []
        for end in WORD_END.finditer(name):
            if (before := name[: end.start()]) in beside:
                bases.append(before)
            if (after := name[end.end() :]) in beside:
                bases.append(after)
        if bases:
            bases.sort(key=len, reverse=True)
            found = [(base, other) for base in bases for other in beside[base] if other != path]
            base, owner = min(found, key=lambda namesake: len(HINTED.findall(namesake[1])))
            yield path, owner, sides + re.sub(r"\d\d+", "#", name.replace(base, "*", 1)) + extension
        elif not name[-1:].isdigit() and (hint := ENDS_IN_A_HINT.search(name)):
            yield path, "", f"{sides} {hint[0]}{extension}"


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _holds_a_mask(root: Path, path: str, hinted: bool) -> bool | None:
    """Whether it has two values, give or take lossy saving; or a few, if its name hints at a label map.

    None if the file cannot tell, being blank or unreadable.
    """
    try:
        values = read_image(str(root / path)).values
    except BadImage, OSError:
        return None
    if values.ndim == 4:
        values = values.sum(axis=-1, dtype=np.float32)
    low, high = float(values.min()), float(values.max())
    if not low < high:
        return None
    margin = (high - low) / 8
    inside = int(np.count_nonzero(values > high - margin))
    outside = int(np.count_nonzero(values < low + margin))
    between = values.size - inside - outside
    if between <= min(inside, outside, values.size / 10) / 2:
        return True
    return hinted and len(np.unique(values[values > low])) < MOST_LABELS
