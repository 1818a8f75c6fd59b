"""Gives each case its marks: from a sheet, or from its masks."""

import contextlib
import os
from pathlib import Path

from radloom.cohort.case import Cohort
from radloom.cohort.index import Index
from radloom.cohort.marks_sheet import beside, read_marks
from radloom.cohort.mask_files import HOW_TO_GIVE_MASKS
from radloom.cohort.scans import ROWS_APART
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.wording import count, some


def marks_sheet(source: Path, settings: CohortSettings) -> Path | None:
    """The one that the settings name, or that lies beside the images or samples.csv."""
    if settings.marks != "auto":
        return Path(settings.marks) if settings.marks_sheet else None
    if not source.is_dir() and source.name.lower() != "samples.csv":
        return None
    return next((source if source.is_dir() else source.parent).glob("[Mm]arks.[Cc][Ss][Vv]"), None)


def drawn_marks(source: Path, settings: CohortSettings) -> set[str]:
    """The masks that the sheet names, which are neither images nor regions. A faulty sheet names none."""
    with contextlib.suppress(RadloomError):
        if path := marks_sheet(source, settings):
            return {row.mask for row in read_marks(path, settings) if row.mask}
    return set()


def attach_marks(cohort: Cohort, source: Path, settings: CohortSettings, wanted: bool) -> None:
    """mini-MIAS's own circles are there already. Masks meant as marks are no regions, `wanted` or not."""
    if settings.marks == "masks" and not cohort.masked:
        raise RadloomError(f"`marks` is `masks`, but there are no masks. {HOW_TO_GIVE_MASKS}")
    if settings.marks == "masks" and settings.regions:
        raise RadloomError(
            "`marks` is `masks`, so `mask_label` must be one value, and not a list or mapping."
        )
    path = marks_sheet(source, settings)
    if cohort.scan_names and wanted and (path or settings.marks == "masks"):
        raise RadloomError(
            "Marks teach the finder, which needs one picture per case, but these cases have several scans. "
            f"{ROWS_APART} To ignore the marks, --set marks=none."
        )
    wanted = wanted and not cohort.scan_names
    drawn = drawn_marks(source, settings) if cohort.masked else set()
    for case in cohort.cases:
        if path or settings.marks != "auto" or not wanted:
            case.marks, case.marked_side = [], 0
        if settings.marks == "masks":
            case.mark_masks = case.masks if wanted else []
        for scan in case.scans:
            if settings.marks == "masks":
                scan.set_masks([])
            elif drawn:
                scan.set_masks(
                    [name for name in scan.masks if os.path.normpath(cohort.path_of(name)) not in drawn]
                )
    if not (path and wanted):
        return
    if settings.masks == "none" or not cohort.masked:
        _attach_rows(cohort, path, settings)
    elif settings.marks_sheet:
        raise RadloomError(
            "`marks` teach the finder on whole images, but these images have masks. "
            "Add --set masks=none, or make the masks the marks with --set marks=masks."
        )


def _attach_rows(cohort: Cohort, path: Path, settings: CohortSettings) -> None:
    index, by_id = Index(cohort.cases, [], "auto", {}), {case.image_id: case for case in cohort.cases}
    by_path = {os.path.normpath(cohort.path_of(case.image)): case for case in cohort.cases}
    strays, faults = [], []
    for row in read_marks(path, settings):
        exact = by_id.get(row.image) or by_path.get(beside(path, row.image))
        found = [exact] if exact else index.images(row.image)
        try:
            if not row.image:
                raise ValueError("it names no image")
            if len(found) > 1:
                raise ValueError(f"{row.image!r} could be any of {some((case.image for case in found), 3)}")
            if not found:
                strays.append(f"{row.image!r} (row {row.number})")
            elif row.mask:
                found[0].mark_masks.append(os.path.relpath(row.mask, cohort.absolute_root))
            elif (mark := row.mark()) and mark not in found[0].marks:
                found[0].marks.append(mark)
        except ValueError as fault:
            faults.append(f"row {row.number}: {fault}")
    if strays:
        cohort.problems.append(
            f"{path} has {count(len(strays), 'row')} whose image is not in the input: {some(strays, 3)}. "
            "Correct or delete those rows, or --set marks=none."
        )
    if faults:
        cohort.problems.append(f"{path}, {some(faults, 3)}.")
