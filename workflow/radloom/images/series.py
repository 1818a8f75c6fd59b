"""Sorts DICOM files into series, from a summary of each header. It opens no file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from posixpath import dirname
from statistics import median_low
from typing import Literal, NamedTuple

from radloom.errors import BadImage
from radloom.images.image import Identity
from radloom.wording import count, some

type Kind = Literal["scan", "outline", "localizer", "screen capture", "dose map", "report", "damaged"]

SAME_PLACE = 0.01  # mm
FAR_APART = 10  # mm. Slices beyond this and three times their thickness were picked from a scan
PLANES_OF_A_LOCALIZER, FEW_SLICES = 3, 10


class About(NamedTuple):
    """What the slices of a series have in common."""

    kind: Kind
    identity: Identity  # of an outline: what it was drawn on
    study: str = ""
    title: str = ""  # the modality, number and description
    grid: str = ""  # the size and orientation. Empty if it has no place in the patient
    thickness: float = 0
    is_volume: bool = False  # the one file holds a stack of CT, MR or PET frames
    no_suv: str = ""  # why a PET cannot be had in SUV
    stated_slices: int = 0  # how many the scanner made, if the header says

    @property
    def key(self) -> Hashable:
        """Equal within a series. The UID alone is not enough, since an anonymiser may give all files one."""
        return self.identity.series, self.identity.patient, self.study


class Summary(NamedTuple):
    about: About
    height: float = 0  # mm along its normal


@dataclass(eq=False)
class Series:
    files: dict[str, Summary] = field(default_factory=dict)

    @cached_property
    def about(self) -> About:
        """Of most of its files."""
        return Counter(summary.about for summary in self.files.values()).most_common(1)[0][0]

    @cached_property
    def is_stack(self) -> bool:
        """As opposed to one slice, a few picked ones, or views from several sides."""
        if self.about.is_volume:
            return True
        if not (gaps := self.gaps) or not (self.about.identity.series or self.is_even):
            return False
        usual = median_low(gaps)
        mostly_there = sum(gaps) / usual < 2 * len(gaps) + 0.5
        return mostly_there and usual <= max(FAR_APART, 3 * self.about.thickness) + SAME_PLACE

    @property
    def is_even(self) -> bool:
        """Whether most of its gaps are alike."""
        usual = median_low(self.gaps)
        return sum(abs(gap - usual) < 0.1 * usual for gap in self.gaps) > 0.75 * len(self.gaps)

    @property
    def has_depth(self) -> bool:
        return bool(self.gaps)

    @cached_property
    def gaps(self) -> list[float]:
        """Between the slices of its fullest plane. A few slices in each of three planes are a localizer's."""
        heights: dict[str, list[float]] = defaultdict(list)
        for about, height in self.files.values():
            if about.grid:
                heights[about.grid].append(height)
        fullest = max(map(sorted, heights.values()), key=len, default=[])
        gaps = [high - low for low, high in pairwise(fullest) if high - low > SAME_PLACE]
        is_localizer = len(heights) >= PLANES_OF_A_LOCALIZER and len(gaps) < FEW_SLICES
        return [] if is_localizer else gaps

    def matches(self, pattern: str) -> bool:
        return pattern in ("auto", "none") or bool(re.search(pattern, self.about.title, re.I))

    def __str__(self) -> str:
        return f"{self.about.title!r} ({count(len(self.files), 'file')})"


def sort_into_series(files: Mapping[str, Summary]) -> list[Series]:
    """Of files that belong together, such as those of one folder."""
    by_uid: dict[Hashable, Series] = defaultdict(Series)
    for name, summary in files.items():
        by_uid[summary.about.key].files[name] = summary
    if len(by_uid) == len(files) > 2:  # some anonymisers give each slice a series of its own
        alike = {(about.title, about.grid, about.identity.patient) for about, _ in files.values()}
        whole = Series(dict(files))
        if len(alike) == 1 and len(whole.gaps) == len(files) - 1 and whole.is_even:
            return [whole]
    return list(by_uid.values())


def one_series(files: Mapping[str, Summary], pattern: str, outlines: Collection[Identity] = ()) -> Series:
    """The series that a folder stands for: its only one, that which `pattern` picks, or the outlined one."""
    scans = {name: summary for name, summary in files.items() if summary.about.kind == "scan"}
    views = {name: summary for name, summary in files.items() if summary.about.kind == "localizer"}
    if not (found := sort_into_series(scans or views)):
        held = f", only {kinds_counted(summary.about.kind for summary in files.values())}" if files else ""
        raise BadImage(f"it is a folder with no DICOM slices{held}; name a series' folder, or an image file")
    add_damaged(found, files)
    found = [series for series in found if series.is_stack] or found
    if not (matching := [series for series in found if series.matches(pattern)]):
        raise BadImage(
            f"`series` is {pattern!r}, which matches none of its series: {some(found)}. Set it to words from "
            "one of those titles"
        )
    matching = outlined(matching, outlines) or matching
    if len(matching) > 1:
        raise BadImage(
            f"it holds {len(matching)} series: {some(matching)}. Give a folder with one of them, "
            "or choose by words of its title with --set series=PATTERN"
        )
    return matching[0]


def add_damaged(found: Sequence[Series], files: Mapping[str, Summary]) -> None:
    """A file with no readable header goes to the only series of its folder, whose reading then names it."""
    if damaged := [name for name, summary in files.items() if summary.about.kind == "damaged"]:
        owners = defaultdict(set)
        for series in filter(lambda series: series.has_depth, found):
            for name in series.files:
                owners[dirname(name)].add(series)
        for name in damaged:
            if len(beside := owners[dirname(name)]) == 1:
                next(iter(beside)).files[name] = files[name]


def outlines_among(files: Mapping[str, Summary]) -> dict[str, Summary]:
    return {name: summary for name, summary in files.items() if summary.about.kind == "outline"}


def outlines_of(series: Series | None, outlines: Mapping[str, Summary]) -> list[str]:
    """Those that were drawn on it, or else all, so that reading them says what they were drawn on."""
    identity = series.about.identity if series else Identity()
    drawn_on_it = [name for name, (about, _) in outlines.items() if identity.shares_series(about.identity)]
    return drawn_on_it or list(outlines)


def outlined(candidates: Sequence[Series], outlines: Collection[Identity]) -> list[Series]:
    """Those that an outline was drawn on, or failing that, those in the frame of reference of one."""
    own = [series.about.identity for series in candidates]
    for relation in (Identity.shares_series, Identity.shares_space):
        related = [any(relation(identity, outline) for outline in outlines) for identity in own]
        if any(related):
            return [series for series, kept in zip(candidates, related, strict=True) if kept]
    return []


def kinds_counted(kinds: Iterable[str]) -> str:
    return some(
        count(number, kind.replace("damaged", "damaged file"))
        for kind, number in sorted(Counter(kinds).items())
    )
