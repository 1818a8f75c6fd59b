"""The ways in which a cohort may be laid out. Each becomes a list of cases."""

import posixpath
import re
from pathlib import Path

from radloom.cohort import files, folders
from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.joining import join_sheet
from radloom.cohort.mask_files import masks_beside, separate_masks
from radloom.cohort.rows import merge_rows, read_rows
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.images.readers import HEAD, kind_of
from radloom.locations import STATE
from radloom.wording import count, some

MIAS_ROW = re.compile(r"^(mdb(\d{3}))\s+[FGD]\s+(?:NORM|[A-Z]{4}\s+([BM]))", re.M)
MIAS_LABELS = {"": "normal", "B": "benign", "M": "malignant"}


def read_layout(source: Path, settings: CohortSettings, output: Path | None, labelled: bool) -> Cohort:
    if not source.exists():
        raise RadloomError(f"{source} does not exist. Give a folder of images, a sample sheet or `demo`.")
    if not source.is_dir():
        with source.open("rb") as file:
            is_image = files.IMAGE.search(source.name) or kind_of(file.read(HEAD)) == "dicom"
        if not is_image:
            return _from_sheet(source, settings, labelled)
        cohort = Cohort(source.parent, [Case(source.name, [Scan([source.name])])])
        _add_masks_beside(cohort)
        return cohort
    if (source / STATE).is_dir():
        raise RadloomError(f"{source} is a results folder. Give the images that it was made from.")
    if not settings.labels and (sheet := next(source.glob("[Ss]amples.[Cc][Ss][Vv]"), None)):
        return _from_sheet(sheet, settings, labelled)

    cohort = _from_folder(source, output, settings.masks == "auto")
    folders.split_by_folder(cohort)
    if settings.labels:
        join_sheet(cohort, Path(settings.labels), settings, labelled)
        folders.find_patient_folders(cohort.cases)
    elif (info := source / "Info.txt").is_file() and (rows := MIAS_ROW.findall(info.read_text("latin-1"))):
        _join_mias(cohort, rows)
    else:
        folders.label_by_folder(cohort.cases)
    return cohort


def _from_folder(root: Path, output: Path | None, wants_masks: bool) -> Cohort:
    found, others = files.walk(root, output)
    images, masks = separate_masks(root, found)
    if found and not images:
        raise RadloomError(f"Every image in {root} is named like a mask. List the images in a sample sheet.")
    if not images:
        held = f" It holds {some(others, 3)}." if others else ""
        raise RadloomError(f"{root} holds no PNG, JPEG, TIFF, BMP, PGM, DICOM, NIfTI or .npy image.{held}")
    cohort = Cohort(root, [Case(path, [Scan.of(path, masks.get(files.stem(path), []))]) for path in images])
    owners = set(map(files.stem, images))
    if wants_masks and (strays := [path for owner in masks if owner not in owners for path in masks[owner]]):
        message = f"These are named like masks, but match no image: {some(strays, 3)}."
        if cohort.masked:
            cohort.note("files", message)
        else:
            cohort.problems.append(
                f"{message} Pair them in a sheet with a `mask` column, or ignore them with --set masks=none."
            )
    if wants_masks and not cohort.masked and root.name == "images" and (root.parent / "masks").is_dir():
        cohort.note(
            "files", f"The masks in {root.parent / 'masks'} are not used. To use them, give its parent."
        )
    if others:
        cohort.note(
            "files", f"Passed over {count(len(others), 'file')} of no known image type: {some(others, 3)}."
        )
    if unnamed := [
        ascii(path) for path in found if not path.isascii() and re.search("[\udc80-\udcff]", path)
    ]:
        raise RadloomError(f"These file names are not valid UTF-8; rename them: {some(unnamed)}.")
    return cohort


def _from_sheet(path: Path, settings: CohortSettings, labelled: bool) -> Cohort:
    if settings.labels:
        raise RadloomError(
            f"`labels` is for a folder of images, but {path} is already a sheet. Give only one."
        )
    cohort = read_rows(path, settings, ("image",), labelled)
    merge_rows(cohort, path)
    if settings.masks == "auto" and not cohort.masked:
        _add_masks_beside(cohort)
    folders.find_patient_folders(cohort.cases)
    return cohort


def _add_masks_beside(cohort: Cohort) -> None:
    masks = masks_beside(cohort.root, {case.image for case in cohort.cases})
    for case in cohort.cases:
        if beside := masks and masks.get(files.stem(case.image)):
            case.scans = [Scan.of(case.image, beside)]


def _join_mias(cohort: Cohort, rows: list[tuple[str, str, str]]) -> None:
    # In sorted order, a film's worst finding comes last.
    films = {film: (int(number), severity) for film, number, severity in sorted(rows)}
    for case in cohort.cases:
        if film := films.get(files.stem(posixpath.basename(case.image))):
            case.label, case.ties.patient = MIAS_LABELS[film[1]], f"patient{(film[0] + 1) // 2:03}"
