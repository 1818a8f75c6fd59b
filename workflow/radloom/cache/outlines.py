"""Masks that serve as marks, as outlines. These are remembered, so that a new image does not redo them."""

import contextlib
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from radloom import measure, typed_json
from radloom.base import Array
from radloom.cache import atomic
from radloom.cache.code import behind
from radloom.cache.keys import Address
from radloom.cache.shards import AddressedCases
from radloom.cohort.case import Case
from radloom.cohort.mark import Mark
from radloom.digests import digest, file_sha256
from radloom.errors import BadImage, EmptyMask, RadloomError
from radloom.images import regions
from radloom.locations import STATE
from radloom.parallel import parallel_map
from radloom.settings import Settings
from radloom.wording import count

OUTLINES = f"{STATE}/outlines.json"
SPECK = 0.02  # of the largest part's area: a stray click, not a lesion
PER_WORKER = 50


def add_outlines(root: Path, source: str, cases: AddressedCases, settings: Settings, workers: int) -> None:
    """To the marks of each case that has `mark_masks`."""
    if not any(case.mark_masks for case, _ in cases):
        return
    recipe = digest(settings.one_label, behind("cache/outlines.py").key())
    keyed = [(_key(source, case, addresses, recipe), case) for case, addresses in cases if case.mark_masks]
    known: dict[str, list[Mark]] = {}
    with contextlib.suppress(FileNotFoundError, ValueError):
        known = typed_json.read(root / OUTLINES, dict[str, list[Mark]])
    new = {key: case for key, case in keyed if key not in known}
    made = parallel_map(
        partial(_outline, source, settings), list(new.values()), min(workers, len(new) // PER_WORKER)
    )
    faults = []
    for (key, case), marks in zip(new.items(), made, strict=True):
        if isinstance(marks, BadImage):
            faults.append(f"  {case.image}: {marks}")
        else:
            known[key] = marks
    used = {key: known[key] for key, _ in keyed if key in known}
    atomic.write(root / OUTLINES, typed_json.dump(used, dict[str, list[Mark]]))
    if faults:
        raise RadloomError(
            "\n".join([f"The marks of {count(len(faults), 'image')} cannot be used:", *faults])
        )
    for key, case in keyed:
        case.marks += known[key]


def _key(source: str, case: Case, addresses: list[Address], recipe: str) -> str:
    masks = [file_sha256(os.path.join(source, name)) for name in case.mark_masks]
    return digest(addresses[0].hashes, masks, recipe)


def _outline(source: str, settings: Settings, case: Case) -> list[Mark] | BadImage:
    try:
        image, *masks = (measure.read(os.path.join(source, name)) for name in (case.image, *case.mark_masks))
        if len(image.values) > 1:
            return BadImage("it is a volume, and marks are for 2D images")
        return list(_parts(regions.region(image, masks, settings.one_label)[0]))
    except EmptyMask:  # as many sets give their normal images
        return []
    except BadImage as error:
        return error


def _parts(mask: Array) -> Sequence[Mark]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(map(cv2.contourArea, contours))
    marks = []
    for contour in contours:
        if cv2.contourArea(contour) >= SPECK * largest:
            left, top, width, height = cv2.boundingRect(contour)
            outline = [(x + 0.5, y + 0.5) for x, y in contour[:, 0].tolist()]
            marks.append(Mark("outline", left + width / 2, top + height / 2, width, height, outline))
    return marks
