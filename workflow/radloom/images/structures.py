"""Masks whose regions have names: DICOM's RTSTRUCT and SEG, and 3D Slicer's segmentations."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from radloom.errors import BadImage, EmptyMask
from radloom.images.image import Identity, Image
from radloom.wording import normalise, some

type Label = int | str | None  # the setting `mask_label`
MOST_NAMES = 40  # in a message. A radiotherapy plan has a few dozen


@dataclass
class Structure:
    number: int
    name: str
    draw: Callable[[Image], Image]  # as a mask for that image, on a grid of its own

    def __str__(self) -> str:
        return repr(self.name) if self.name else f"number {self.number} (unnamed)"


@dataclass
class Structures:
    items: list[Structure]  # those that enclose anything
    drawn_on: Identity = field(default_factory=Identity)


type Mask = Image | Structures


def choose(structures: Sequence[Structure], label: Label) -> list[Structure]:
    """By name, or else by number. Structures of one name are parts of one region.

    Of several names with `|` between them, the first that is there counts.
    """
    names = list(dict.fromkeys(map(str, structures)))
    if not names:
        raise EmptyMask("its mask is empty: no structure in it encloses anything")
    if label is None:
        if len(names) > 1:
            example = next((f"'mask_label={item.name}'" for item in structures if item.name), "mask_label=1")
            raise BadImage(
                f"its mask holds {len(names)} structures: {some(names, MOST_NAMES)}. "
                f"Choose one by its name or number, as with --set {example}"
            )
        return list(structures)
    for name in (str(label), *str(label).split("|")):
        for spelling in (str, normalise, _bare):
            if chosen := [item for item in structures if item.name and spelling(item.name) == spelling(name)]:
                return _of_one_name(chosen, label)
    if chosen := [item for item in structures if item.number == label]:
        return _of_one_name(chosen, label)
    raise EmptyMask(
        f"its mask has no structure {label!r}, only {some(names, MOST_NAMES)}. Set mask_label to one of "
        "those. If patients' names for it differ, list them, as in --set 'mask_label=GTV|Tumour'"
    )


def _bare(name: str) -> str:
    """`GTV-1`, `gtv_1` and `GTV1` are one name. `GTV 1-1` and `GTV 11` are two."""
    return re.sub(r"(?<![\d _-])[ _-]+|[ _-]+(?![\d _-])", "", normalise(name))


def _of_one_name(chosen: list[Structure], label: Label) -> list[Structure]:
    """Two files of one series number their structures each in its own way."""
    if len({normalise(item.name) for item in chosen}) > 1:
        raise BadImage(
            f"mask_label is {label!r}, which could be {some(dict.fromkeys(map(str, chosen)))} in its mask. "
            "Set it to one of those names"
        )
    return chosen


def belonging_to(image: Image, masks: Sequence[Mask], any_series: bool) -> Sequence[Mask]:
    """Of the masks in one file or folder, those of this image. It is an error if all are another series'."""
    own = image.encoding.identity
    if drawn_on_it := [
        mask for mask in masks if isinstance(mask, Structures) and own.shares_series(mask.drawn_on)
    ]:
        return drawn_on_it
    causes = [mismatch(own, mask.drawn_on) if isinstance(mask, Structures) else "" for mask in masks]
    if all(causes) and not any_series:
        raise BadImage(
            f"its mask was drawn on {causes[0]}. Pair each mask with the series that it was drawn on. "
            "If the two are aligned, or anonymising changed their UIDs, --set on_other_series=use"
        )
    return [mask for mask, cause in zip(masks, causes, strict=True) if not cause] or masks


def is_drawn_on(image: Image, outline: Identity) -> bool:
    """On its very slices. An outline that refers to several series lies on those of any one of them."""
    return bool(outline.series) and outline.series == image.encoding.identity.series


def mismatch(image: Identity, outline: Identity) -> str:
    """What else an outline was drawn on, if anything. The two halves of a PET/CT share their outlines."""
    both_named = image.series and outline.series
    if image.shares_series(outline):
        return ""
    if image.shares_space(outline):
        is_other = both_named and image.is_emission == outline.is_emission
        return "another series, in the same frame of reference" if is_other else ""
    if both_named or (image.spaces and outline.spaces):
        return (
            "another series" if image.patient == outline.patient else "another series, with another PatientID"
        )
    return ""
