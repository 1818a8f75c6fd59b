"""A cohort, its cases, and their files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from radloom.cohort.mark import Mark
from radloom.cohort.tally import Reason, Tally
from radloom.errors import RadloomError
from radloom.notes import Kind, Note, Severity
from radloom.wording import count, some


@dataclass(slots=True)
class Region:
    name: str
    files: list[str]  # masks, which are joined


@dataclass(slots=True)
class Scan:
    """One image and its masks, by their names from the cohort's root. Most names are those of files."""

    files: list[str]
    regions: list[Region] = field(default_factory=list)
    # The files of each name that stands for several: a DICOM series, or a header and then its voxels.
    members: dict[str, list[str]] = field(default_factory=dict)
    name: str = ""  # such as T1, where cases have several

    @classmethod
    def of(cls, image: str, masks: list[str]) -> Scan:
        return cls([image], [Region("mask", masks)] if masks else [])

    def set_masks(self, masks: list[str]) -> None:
        self.regions = [Region("mask", masks)] if masks else []

    def with_masks(self, masks: list[str]) -> Scan:
        return Scan(self.files, [Region("mask", masks)] if masks else [], dict(self.members), self.name)

    @property
    def masks(self) -> list[str]:
        return [name for region in self.regions for name in region.files]

    @property
    def names(self) -> list[str]:
        """The image's, and then the masks'."""
        return self.files + self.masks if self.regions else self.files

    def files_of(self, name: str) -> list[str]:
        return self.members.get(name, [name])

    @property
    def first_file(self) -> str:
        """The image's file, or the first of a series."""
        return next(iter(self.files_of(self.files[0])), self.files[0])

    @property
    def all_files(self) -> list[str]:
        return [file for name in self.names for file in self.files_of(name)] if self.members else self.names


@dataclass(slots=True)
class Ties:
    """Cases that share any of these are never on two sides of a split."""

    patient: str = ""
    group: str = ""  # the user's own
    picture: str = ""  # the first case that shows the same picture
    study: str = ""  # the first case that DICOM headers join it to, where `patient` does not say as much
    tokens: list[str] = field(default_factory=list)  # of its DICOM ids, by which a model knows it again
    guessed: bool = False  # `patient` is the name of its folder, which nothing else confirms

    @property
    def knows_patient(self) -> bool:
        return bool(self.patient or self.group or self.study)


@dataclass(slots=True)
class Case:
    """One row of the table."""

    image_id: str
    scans: list[Scan] = field(default_factory=list)  # a feature table's row may have none
    label: str = ""
    ties: Ties = field(default_factory=Ties)
    split: str = ""
    site: str = ""
    subfolder: str = ""  # below the class folder
    covariates: dict[str, str] = field(default_factory=dict)  # the sheet's other columns
    marks: list[Mark] = field(default_factory=list)
    marked_side: int = 0  # if not 0, the marks are for a square copy of the image with this side
    mark_masks: list[str] = field(default_factory=list)  # masks whose parts become marks
    teaches: bool = False  # its class is left out of the study, so it only teaches the finder

    @classmethod
    def from_cells(cls, image_id: str, cells: Mapping[str, str]) -> Case:
        """From a row's cells, by role."""
        return cls(
            image_id,
            [Scan([cells["image"]])] if cells.get("image") else [],
            cells.get("label", ""),
            Ties(cells.get("patient", ""), cells.get("group", "")),
            cells.get("split", ""),
            cells.get("site", ""),
        )

    @property
    def image(self) -> str:
        """The file or folder that the case is known by: that of its first scan."""
        return self.scans[0].files[0] if self.scans else ""

    @property
    def first_file(self) -> str:
        """That file, or the first of a series."""
        return self.scans[0].first_file if self.scans else ""

    def scan(self, name: str) -> Scan:
        return next(scan for scan in self.scans if scan.name == name)

    @property
    def masks(self) -> list[str]:
        return [name for scan in self.scans for name in scan.masks]


@dataclass
class Cohort:
    root: Path
    cases: list[Case] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # of two, the positive one is last
    notes: list[Note] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # the header that played each role in a sheet
    scan_names: list[str] = field(default_factory=list)  # empty unless cases have several scans
    tally: Tally = field(default_factory=Tally)

    def keep(self, cases: list[Case], reason: Reason) -> None:
        """`reason` is why there are fewer than before."""
        self.tally.subtract(reason, len(self.cases) - len(cases))
        self.cases = cases

    def scans(self) -> Iterator[Scan]:
        return (scan for case in self.cases for scan in case.scans)

    @property
    def masked(self) -> bool:
        return any(scan.regions for scan in self.scans())

    @cached_property
    def absolute_root(self) -> str:
        return os.path.abspath(self.root)

    def path_of(self, name: str) -> str:
        return os.path.join(self.absolute_root, name)

    def note(self, kind: Kind, text: str, severity: Severity = "info") -> None:
        self.notes.append(Note(kind, text, severity))

    def stop_on_problems(self) -> None:
        if self.problems:
            raise RadloomError("\n".join(self.problems))


def warn_about(cases: Sequence[Case], kind: Kind, finding: str) -> list[Note]:
    """A warning that counts these cases and names the first, or none if there are none."""
    names = some((case.image_id for case in cases), 2)
    return [Note(kind, f"{finding}: {count(len(cases), 'image')} ({names}).", "warning")] if cases else []
