"""Tells apart the volumes of one series: its planes, echoes, phases, b-values and times."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from pydicom import Dataset

from radloom.errors import BadImage
from radloom.images.readers.dicom_geometry import SAME_DIRECTION
from radloom.images.readers.dicom_header import Header, Plane, maker_of, number, numbers, text
from radloom.images.readers.options import Wanted
from radloom.images.series import SAME_PLACE
from radloom.wording import count, some

COMPONENTS = {
    "M": "magnitude", "MAGNITUDE": "magnitude", "P": "phase", "PHASE": "phase", "R": "real", "REAL": "real",
    "I": "imaginary", "IMAGINARY": "imaginary", "W": "water", "WATER": "water", "F": "fat", "FAT": "fat",
    "IP": "in phase", "IN_PHASE": "in phase", "OP": "opposed phase", "OPP_PHASE": "opposed phase",
    "OUT_PHASE": "opposed phase", "ADC": "ADC",
}  # fmt: skip
PLANES = ("sagittal", "coronal", "axial")
PRIVATE_B = {"SIEMENS": 0x0019100C, "GE": 0x00431039}


@dataclass(eq=False)
class Frame:
    header: Header
    index: int  # within its file
    read: Callable[[], bytes]  # that file
    path: str = ""  # empty if the image is that one file

    @cached_property
    def plane(self) -> Plane | None:
        return self.header.plane(self.index)

    @cached_property
    def _grid(self) -> tuple[float, ...]:
        spacing = numbers(self.header.group("PixelMeasuresSequence", self.index), "PixelSpacing", 2)
        return *self.header.shape, *(spacing or (0, 0)), *_plane(self).cosines

    def shares_grid(self, other: Frame) -> bool:
        return (
            max(abs(own - its) for own, its in zip(self._grid, other._grid, strict=True))
            <= SAME_DIRECTION / 2
        )

    def value(self, group: str, *keywords: str) -> Any:
        """The first of these attributes that it has."""
        places = (self.header.group(group, self.index), self.header.dataset)
        found = (place.get(keyword) for place in places for keyword in keywords)
        return next((value for value in found if value not in (None, "")), None)


type Volumes = list[tuple[list[str], list[Frame]]]  # each with the parts of its name


def choose_volume(frames: list[Frame], wanted: Wanted) -> list[Frame]:
    """The frames of the wanted volume. Each has a plane."""
    volumes = [
        ([*name, *inner], part)
        for name, stack in _by_grid(frames)
        for inner, part in _by_traits(stack, TRAITS)
    ]
    names = [", ".join(name) for name, _ in volumes]
    return volumes[wanted.pick(names, [count(len(part), "slice") for _, part in volumes])][1]


def _by_grid(frames: list[Frame]) -> Volumes:
    """A lone frame in another plane or size is left out. Reformats carry one, for reference."""
    grids: list[list[Frame]] = []
    for frame in frames:
        if members := next((members for members in grids if frame.shares_grid(members[0])), None):
            members.append(frame)
        else:
            grids.append([frame])
    stacks = [members for members in grids if len(members) > 1] or grids
    if len(stacks) == 1:
        return [([], stacks[0])]
    stacks.sort(key=lambda stack: (-len(stack), _plane(stack[0]).cosines, _plane(stack[0]).origin))
    return [(_grid_name(stack[0]), stack) for stack in stacks]


def _plane(frame: Frame) -> Plane:
    assert frame.plane
    return frame.plane


def _grid_name(frame: Frame) -> list[str]:
    rows, columns = frame.header.shape
    return [PLANES[int(np.abs(_plane(frame).normal).argmax())], f"{columns} x {rows}"]


def _heights(frames: Sequence[Frame]) -> Any:
    return np.array([_plane(frame).origin for frame in frames]) @ _plane(frames[0]).normal


def _by_place(frames: Sequence[Frame]) -> list[list[Frame]]:
    heights = _heights(frames)
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) >= SAME_PLACE) + 1
    return [[frames[at] for at in part] for part in np.split(order, starts)]


def _by_traits(frames: list[Frame], traits: Sequence[Trait]) -> Volumes:
    """Divides a stack by the first trait that tells its volumes apart, and those by the later traits."""
    gaps = np.diff(np.sort(_heights(frames)))
    if not len(gaps) or (gaps.min() >= SAME_PLACE and gaps.max() < 1.2 * gaps.min()):
        return [([], frames)]
    places = [_without_copies(place) for place in _by_place(frames)]
    frames, deepest = [frame for place in places for frame in place], max(map(len, places))
    for at, (template, trait) in enumerate(traits):
        parts = defaultdict(list)
        for frame in frames:
            parts[trait(frame)].append(frame)
        if len(parts) == 1 or None in parts or not _are_separate(list(parts.values()), places):
            continue
        return [
            ([template.format(value), *name], volume)
            for value in sorted(parts)
            for name, volume in _by_traits(parts[value], traits[at + 1 :])
        ]
    if deepest == 1:
        return [([], frames)]
    if odd := [place for place in places if len(place) < deepest]:
        repeated = [frame for place in places if len(place) == deepest for frame in place]
        examples = some((os.path.basename(frame.path) or f"frame {frame.index + 1}" for frame in repeated), 4)
        raise BadImage(
            f"it has {deepest} slices at some positions ({examples}) but fewer at "
            f"{count(len(odd), 'other')}, and nothing tells them apart. "
            "Export the whole series again, or remove the slices that do not belong"
        )
    in_time = [sorted(place, key=_moment) for place in places]
    return [([f"time {at + 1}"], [place[at] for place in in_time]) for at in range(deepest)]


def _are_separate(parts: list[list[Frame]], places: list[list[Frame]]) -> bool:
    """Whether they are scans of one stretch of the body, rather than pieces of one scan."""
    deepest = max(map(len, places))
    if deepest > 1:
        part_of = {frame: at for at, part in enumerate(parts) for frame in part}
        divides = any(len({part_of[frame] for frame in place}) > 1 for place in places)
        return divides and len(parts) <= deepest
    normal = _plane(parts[0][0]).normal
    heights = [[_plane(frame).height(normal) for frame in part] for part in parts]
    spans = sorted((min(own), max(own)) for own in heights)
    overlap = all(later[0] < earlier[1] for earlier, later in pairwise(spans))
    return overlap and min(map(len, parts)) > 2


def _without_copies(place: list[Frame]) -> list[Frame]:
    """An export that was made twice into one folder holds each slice twice."""
    ids = Counter(text(frame.header.dataset, "SOPInstanceUID") for frame in place if frame.path)
    if len(place) == 1 or max(ids.values(), default=1) == 1 or place[0].header.frames > 1:
        return place
    # Some anonymisers give every file one UID, so the pixels and the moment must agree too.
    kept = {
        (_moment(frame), *(trait(frame) for _, trait in TRAITS), frame.read()[frame.header.end :]): frame
        for frame in place
    }
    return list(kept.values())


def _moment(frame: Frame) -> tuple[float, float, str, float, int]:
    """Sorts the frames at one position by time."""
    dataset = frame.header.dataset
    when = frame.value("FrameContentSequence", "FrameAcquisitionDateTime", "AcquisitionDateTime")
    day, time = (
        text(dataset, "AcquisitionDate"),
        text(dataset, "AcquisitionTime") or text(dataset, "ContentTime"),
    )
    trigger = frame.value("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime", "TriggerTime")
    return (
        float(trigger or 0),
        number(dataset, "FrameReferenceTime") or 0,
        str(when or day + time),
        number(dataset, "InstanceNumber") or 0,
        frame.index,
    )


def _numeric(group: str, *keywords: str) -> Callable[[Frame], float | None]:
    def trait(frame: Frame) -> float | None:
        try:
            return round(float(frame.value(group, *keywords)), 2)
        except TypeError, ValueError:
            return None

    return trait


def _component(frame: Frame) -> str | None:
    kind = frame.value("MRImageFrameTypeSequence", "FrameType", "ImageType") or ()
    words = [*list(kind)[2:], frame.value("MRImageFrameTypeSequence", "ComplexImageComponent")]
    return ", ".join(dict.fromkeys(COMPONENTS[word] for word in words if word in COMPONENTS)) or None


def _b_value(frame: Frame) -> float | None:
    stated = _numeric("MRDiffusionSequence", "DiffusionBValue")(frame)
    return stated if stated is not None else _private_b_value(frame.header.dataset)


def _private_b_value(dataset: Dataset) -> float | None:
    tag = PRIVATE_B.get(maker_of(dataset))
    if tag is None or tag not in dataset:
        return None
    value = dataset[tag].value
    first = value.split(b"\\")[0] if isinstance(value, bytes) else np.ravel(value)[0]
    try:
        return float(first) % 1e9  # GE adds a thousand million to some
    except TypeError, ValueError:
        return None


type Trait = tuple[str, Callable[[Frame], Any]]
TRAITS: list[Trait] = [
    ("{}", _component),
    ("TE {:g} ms", _numeric("MREchoSequence", "EffectiveEchoTime", "EchoTime")),
    ("echo {:g}", _numeric("MREchoSequence", "EchoNumbers")),
    ("b {:g}", _b_value),
    ("TI {:g} ms", _numeric("MRModifierSequence", "InversionTimes", "InversionTime")),
    ("flip angle {:g}", _numeric("MRTimingAndRelatedParametersSequence", "FlipAngle")),
    ("{:g} kV", _numeric("CTXRayDetailsSequence", "KVP")),
    ("time {:g}", _numeric("FrameContentSequence", "TemporalPositionIndex", "TemporalPositionIdentifier")),
    ("phase {:g}%", _numeric("CardiacSynchronizationSequence", "NominalPercentageOfCardiacPhase")),
    ("acquisition {:g}", _numeric("FrameContentSequence", "AcquisitionNumber")),
    ("stack {:g}", _numeric("FrameContentSequence", "StackID")),
]
