"""Gives the images of a folder the rows of a sheet of labels."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.files import stem
from radloom.cohort.rows import merge_rows, read_rows
from radloom.cohort.settings import CohortSettings
from radloom.wording import canonical, count, some


def join_sheet(cohort: Cohort, path: Path, settings: CohortSettings, labelled: bool) -> None:
    """A row names one image, by the end of its path with or without the extension; or else a patient."""
    sheet = read_rows(path, settings, ("image", "image_id", "patient"), labelled)
    cohort.roles = sheet.roles
    cohort.notes += sheet.notes
    if named_masks := {os.path.abspath(path.parent / mask) for row in sheet.cases for mask in row.masks}:
        cohort.cases = [case for case in cohort.cases if cohort.path_of(case.image) not in named_masks]
    index = _Index(cohort.cases, sheet.cases, settings.patient)
    joined, missing, ambiguous = [], [], []
    for row in sheet.cases:
        found = index.images(row.image)
        if (row.ties.patient == row.image or not found) and (inside := index.patient(row.image)):
            ties = replace(row.ties, patient=row.ties.patient or row.image)
            joined += [
                replace(
                    row,
                    image_id=case.image,
                    scans=case.scans,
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
            masks = [str((path.parent / mask).absolute()) for mask in row.masks] or found[0].masks
            row.scans, row.split = [Scan.of(found[0].image, masks)], row.split or found[0].split
            joined.append(row)
        elif row.label or settings.on_missing_label == "stop":
            missing.append(row.image)
    claimed = {case.image for case in (*joined, *ambiguous)}
    unlisted = [case for case in cohort.cases if case.image not in claimed]
    if missing:
        cohort.problems.append(
            f"{path} names {count(len(missing), 'image')} not in the folder: {some(missing)}."
            + _hint_at_zeros(missing, unlisted)
        )
    if unlisted and labelled and settings.on_missing_label == "stop":
        names = some(case.image for case in unlisted)
        cohort.problems.append(
            f"{path} has no row for {count(len(unlisted), 'image')}: {names}. "
            "Add rows, or leave those out with --set on_missing_label=skip."
        )
        unlisted = []
    cohort.cases = joined
    merge_rows(cohort, path)
    cohort.cases += unlisted


def _hint_at_zeros(missing: list[str], unlisted: list[Case]) -> str:
    names = {name.lstrip("0"): name for case in unlisted for name in stem(case.image).split("/")}
    for name in missing:
        if name.isdigit() and (other := names.get(name.lstrip("0"))):
            return f" {name} is not {other}: write ids as the files spell them, in cells formatted as text."
    return ""


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


class _Index:
    """The cases that a row's cell may mean."""

    def __init__(self, cases: Sequence[Case], rows: Sequence[Case], patient_rule: str) -> None:
        self._cases, self._patient_rule = cases, patient_rule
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
        return self._by_pattern.get(canonical(name)) or self._by_folder.get(canonical(name), [])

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
                if match := pattern.search(case.image):
                    found[canonical(match[min(pattern.groups, 1)] or "")].append(case)
        return found

    @cached_property
    def _by_folder(self) -> dict[str, list[Case]]:
        """A series folder `1` is not patient 1: of two in a path, the level that has more patients counts."""
        named, value_of = set(map(canonical, self._named)), cache(canonical)
        matches = [
            [place for place in enumerate(map(value_of, case.image.split("/")[:-1])) if place[1] in named]
            for case in self._cases
        ]
        patients_at = Counter(level for level, _ in {place for places in matches for place in places})
        found = defaultdict(list)
        for case, places in zip(self._cases, matches, strict=True):
            if places:
                found[max(places, key=lambda place: patients_at[place[0]])[1]].append(case)
        return found
