"""Gives the images of a folder the rows of a sheet of labels."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from radloom.cohort.case import Case, Cohort
from radloom.cohort.files import stem
from radloom.cohort.identifiers import sheet_token
from radloom.cohort.index import Index
from radloom.cohort.rows import merge_rows, read_rows
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.wording import count, some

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
    naming_a_file = sum(len(index.images(name)) == 1 for name in names)
    naming_a_patient = sum(bool(index.patient(name)) for name in names)
    return naming_a_file > naming_a_patient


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
            "but the two disagree. To go by the PatientIDs, name the column `PatientID`. "
            "To go by the folders, --set patient=PATTERN."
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
    remedy = hint or " Correct or remove their rows."
    return f"{count(len(rows), 'image')} not in the folder: {some(names)}.{remedy}"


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
