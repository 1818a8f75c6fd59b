"""Gives the images of a folder the rows of a sheet of labels."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from radloom.cohort.case import Case, Cohort
from radloom.cohort.files import stem
from radloom.cohort.identifiers import sheet_token
from radloom.cohort.rows import merge_rows, read_rows
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.wording import canonical, count, some

LONGEST_ID = 16  # digits


def read_labels(path: Path, settings: CohortSettings, labelled: bool) -> Cohort:
    """Its masks are given by their absolute paths."""
    sheet = read_rows(path, settings, ("image", "image_id", "patient"), labelled)
    for scan in sheet.scans():
        scan.set_masks([os.path.abspath(path.parent / mask) for mask in scan.masks])
    return sheet


def lists_slices(
    sheet: Cohort, slices: Sequence[Case], settings: CohortSettings, ids: Mapping[str, str]
) -> bool:
    """Whether its rows name these files one by one, rather than their folders or patients."""
    if not (names := [row.image for row in sheet.cases if row.image != row.ties.patient]):
        return False
    index = Index(slices, sheet.cases, settings.patient, ids)
    return sum(len(index.images(name)) == 1 for name in names) > sum(
        bool(index.patient(name)) for name in names
    )


def join_sheet(
    cohort: Cohort, sheet: Cohort, settings: CohortSettings, labelled: bool, ids: Mapping[str, str]
) -> None:
    """A row names one image, by the end of its path with or without the extension; or else a patient.

    `ids` has the `sheet_token` of each DICOM file's PatientID.
    """
    path = Path(settings.labels or "")
    cohort.roles = sheet.roles
    cohort.notes += sheet.notes
    if named_masks := {mask for row in sheet.cases for mask in row.masks}:
        cohort.keep([case for case in cohort.cases if cohort.path_of(case.image) not in named_masks], "masks")
    index = Index(cohort.cases, sheet.cases, settings.patient, ids)
    if index.is_disputed and sheet.roles.get("patient") == "PatientID":
        index.goes_by_header = True
    elif index.is_disputed and not index.goes_by_header:
        raise RadloomError(
            f"{path}: its patients match both the folders' names and the DICOM PatientIDs, "
            "but the two disagree. For the PatientIDs, head the column `PatientID`. "
            "For the folders, --set patient=PATTERN."
        )
    joined, missing, ambiguous = [], [], []
    for row in sheet.cases:
        found = index.images(row.image)
        if (row.ties.patient == row.image or not found) and (inside := index.patient(row.image)):
            ties = replace(row.ties, patient=row.ties.patient or row.image)
            joined += [
                replace(
                    row,
                    image_id=case.image,
                    scans=[case.scans[0].with_masks(row.masks or case.masks)],
                    ties=replace(ties),
                    split=row.split or case.split,
                )
                for case in inside
            ]
        elif len(found) > 1:
            names = some(case.image for case in found)
            cohort.problems.append(f"{path}: {row.image!r} could be any of {names}. Give its whole path.")
            ambiguous += found
        elif found:
            row.image_id = found[0].image if row.image_id == row.image else row.image_id
            row.scans = [found[0].scans[0].with_masks(row.masks or found[0].masks)]
            row.split = row.split or found[0].split
            joined.append(row)
        elif row.label or settings.on_missing_label == "stop":
            missing.append(row)
    claimed = {case.image for case in (*joined, *ambiguous)}
    unlisted = [case for case in cohort.cases if case.image not in claimed]
    if missing:
        cohort.problems.append(f"{path} names {_absent(missing, unlisted, ids)}")
    if unlisted and labelled and settings.on_missing_label == "stop":
        names = some(case.image for case in unlisted)
        cohort.problems.append(
            f"{path} has no row for {count(len(unlisted), 'image')}: {names}. "
            "Add rows, or leave those out with --set on_missing_label=skip."
        )
        unlisted = []
    cohort.keep(merge_rows(cohort, joined, path) + unlisted, "lesions")


def _absent(rows: list[Case], unlisted: list[Case], ids: Mapping[str, str]) -> str:
    names = [row.image for row in rows]
    hint = _hint_at_zeros(names, unlisted, {ids.get(case.first_file, "") for case in unlisted} - {""})
    if all(row.image == row.ties.patient for row in rows):
        remedy = hint or " Add their images, or remove their rows."
        return f"{count(len(rows), 'patient')} with no image in the folder: {some(names)}.{remedy}"
    return f"{count(len(rows), 'image')} not in the folder: {some(names)}.{hint}"


def _hint_at_zeros(missing: list[str], unlisted: list[Case], tokens: set[str]) -> str:
    """Spreadsheets drop them from the front of a number. `tokens` are those of the unlisted PatientIDs."""
    names = {name.lstrip("0"): name for case in unlisted for name in stem(case.image).split("/")}
    remedy = "write ids as the files spell them, in cells formatted as text."
    for name in filter(str.isdigit, missing):
        if other := names.get(name.lstrip("0")):
            return f" {name} is not {other}: {remedy}"
        if tokens and any(sheet_token(name.zfill(width)) in tokens for width in range(LONGEST_ID)):
            return f" A PatientID is {name} with zeros in front: {remedy}"
    return ""


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class Index:
    """The cases that a row's cell may mean."""

    def __init__(
        self, cases: Sequence[Case], rows: Sequence[Case], patient_rule: str, ids: Mapping[str, str]
    ) -> None:
        self._cases, self._patient_rule, self._ids = cases, patient_rule, ids
        self._named = {row.image for row in rows}
        self._whole = {case.image: [case] for case in cases}
        self._by_ending: dict[tuple[int, Callable[[str], str]], dict[str, list[Case]]] = {}

    def images(self, name: str) -> list[Case]:
        """An exact match comes before one of another spelling, such as `1.0` for 1.png."""
        if name in self._whole:
            return self._whole[name]
        for ending in _endings(name):
            if found := self._ending_in(ending, str) or self._ending_in(ending, canonical):
                if ending != name:  # a row of another folder is not that of an image which has its own
                    return [case for case in found if case.image not in self._named]
                return [case for case in found if stem(case.image) == name] or found
        return []

    def patient(self, name: str) -> list[Case]:
        others = self._by_header if self.goes_by_header else self._by_folder
        return self._by_pattern.get(canonical(name)) or others.get(canonical(name), [])

    @cached_property
    def goes_by_header(self) -> bool:
        """If the sheet names more PatientIDs than folders, or its folders are not those of one patient."""
        if len(self._by_header) != len(self._by_folder):
            return len(self._by_header) > len(self._by_folder)
        held = ({self._ids.get(case.first_file) for case in cases} for cases in self._by_folder.values())
        return self.is_disputed and any(len(ids) > 1 for ids in held)

    @cached_property
    def is_disputed(self) -> bool:
        """Whether the sheet names as many of each, and the two give many of the images to other rows."""
        if not self._by_header or self._by_pattern or len(self._by_header) != len(self._by_folder):
            return False
        row_of = {case.image: name for name, cases in self._by_header.items() for case in cases}
        agree = [
            row_of.get(case.image, name) == name for name, cases in self._by_folder.items() for case in cases
        ]
        return sum(agree) < 0.75 * len(agree)

    @cached_property
    def _by_header(self) -> dict[str, list[Case]]:
        found = defaultdict(list)
        named = {sheet_token(name): canonical(name) for name in self._named} if self._ids else {}
        for case in self._cases if named else ():
            if name := named.get(self._ids.get(case.first_file, "")):
                found[name].append(case)
        return found

    def _ending_in(self, ending: str, key: Callable[[str], str]) -> list[Case]:
        length = ending.count("/") + 1
        if (length, key) not in self._by_ending:
            found = self._by_ending[length, key] = {}
            for case in self._cases:
                own = "/".join(case.image.split("/")[-length:])
                for name in {key(own), key(stem(own))}:
                    found.setdefault(name, []).append(case)
        return self._by_ending[length, key].get(key(ending), [])

    @cached_property
    def _by_pattern(self) -> dict[str, list[Case]]:
        found = defaultdict(list)
        if self._patient_rule not in ("auto", "none"):
            pattern = re.compile(self._patient_rule)
            for case in self._cases:
                if match := pattern.search(case.image) or pattern.search(case.first_file):
                    found[canonical(match[min(pattern.groups, 1)] or "")].append(case)
        return found

    @cached_property
    def _by_folder(self) -> dict[str, list[Case]]:
        """A series folder `1` is not patient 1: of two in a path, the level that has more patients counts."""
        named, value_of = set(map(canonical, self._named)), cache(canonical)
        matches = [
            [
                place
                for place in enumerate(map(value_of, case.first_file.split("/")[:-1]))
                if place[1] in named
            ]
            for case in self._cases
        ]
        patients_at = Counter(level for level, _ in {place for places in matches for place in places})
        found = defaultdict(list)
        for case, places in zip(self._cases, matches, strict=True):
            if places:
                found[max(places, key=lambda place: patients_at[place[0]])[1]].append(case)
        return found
