"""Masks whose regions have names: DICOM's RTSTRUCT and SEG, and 3D Slicer's segmentations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from radloom.errors import BadImage, EmptyMask
from radloom.images.image import Identity, Image
from radloom.wording import normalise, some

Label: TypeAlias = int | str | None  # the setting `mask_label`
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


Mask: TypeAlias = Image | Structures


def choose(structures: Sequence[Structure], label: Label) -> list[Structure]:
    """By name, or else by number. Structures of one name are parts of one region."""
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
    chosen = (
        [item for item in structures if item.name == str(label)]
        or [item for item in structures if normalise(item.name) == normalise(str(label))]
        or [item for item in structures if item.number == label]
    )
    if not chosen:
        raise EmptyMask(
            f"its mask has no structure {label!r}, only {some(names, MOST_NAMES)}. "
            "Set mask_label to one of those"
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
