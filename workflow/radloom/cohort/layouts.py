"""The ways in which a cohort may be laid out. Each becomes a list of cases."""

import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from radloom.cohort import files
from radloom.cohort.case import Case, Cohort, Scan, Ties
from radloom.cohort.labels import SPLITS
from radloom.cohort.settings import CohortSettings
from radloom.cohort.sheet import find_roles, open_sheet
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
            return _from_sheet(source, settings)
        masks = files.masks_beside(source.parent, [source.name]).get(files.stem(source.name), [])
        return Cohort(source.parent, [Case(source.name, [Scan.of(source.name, masks)])])
    if (source / STATE).is_dir():
        raise RadloomError(f"{source} is a results folder. Give the images that it was made from.")
    if not settings.labels and (sheet := next(source.glob("[Ss]amples.[Cc][Ss][Vv]"), None)):
        return _from_sheet(sheet, settings)

    cohort = _from_folder(source, output, settings.masks == "auto")
    if settings.labels:
        _join_sheet(cohort, Path(settings.labels), settings, labelled)
    elif (info := source / "Info.txt").is_file() and (rows := MIAS_ROW.findall(info.read_text("latin-1"))):
        _join_mias(cohort, rows)
    else:
        _label_by_folder(cohort)
    return cohort


def _from_folder(root: Path, output: Path | None, wants_masks: bool) -> Cohort:
    found, others = files.walk(root, output)
    images, masks = files.separate_masks(found)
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


def _label_by_folder(cohort: Cohort) -> None:
    paths = [case.image.split("/")[:-1] for case in cohort.cases]
    paths = [[name for name in folders if name.lower() not in ("image", "images")] for folders in paths]
    tops = {folders[0].casefold() for folders in paths if folders}
    has_split = bool(tops) and tops <= SPLITS.keys()
    for case, folders in zip(cohort.cases, paths, strict=True):
        if has_split and folders:
            case.split = folders.pop(0)
        case.label = folders.pop(0) if folders else ""
        case.subfolder = folders[0] if folders else ""


def _read_rows(path: Path, settings: CohortSettings, landmarks: tuple[str, ...]) -> list[Case]:
    sheet = open_sheet(path, settings.columns, landmarks)
    roles = find_roles(path, sheet.header, settings.columns)
    locator = next(roles[role] for role in landmarks if role in roles)
    others = {name: at for at, name in enumerate(sheet.header) if name and at not in roles.values()}
    cases, blank = [], []
    for number, row in sheet.rows:
        cells = {role: row[at] for role, at in roles.items()}
        if not row[locator]:
            blank.append(number)
        image = _tidy_path(row[locator])
        case = Case.from_cells(cells.get("image_id") or image, cells)
        case.scans = [Scan.of(image, [_tidy_path(cells["mask"])] if cells.get("mask") else [])]
        case.covariates = {name: row[at] for name, at in others.items()}
        cases.append(case)
    if blank:
        raise RadloomError(f"{path} names no image in row {some(blank)}. Fill in or delete those rows.")
    if not cases:
        raise RadloomError(f"{path} has a header but no rows.")
    return cases


def _tidy_path(text: str) -> str:
    return posixpath.normpath(text.replace("\\", "/"))


def _from_sheet(path: Path, settings: CohortSettings) -> Cohort:
    if settings.labels:
        raise RadloomError(
            f"`labels` is for a folder of images, but {path} is already a sheet. Give only one."
        )
    cases = _read_rows(path, settings, ("image",))
    if not any(case.masks for case in cases):
        masks = files.masks_beside(path.parent, (case.image for case in cases))
        for case in cases:
            if beside := masks and masks.get(files.stem(case.image)):
                case.scans = [Scan.of(case.image, beside)]
    return Cohort(path.parent, cases)


def _join_sheet(cohort: Cohort, path: Path, settings: CohortSettings, labelled: bool) -> None:
    """Match each row exactly: to one image, on its path, file name or stem; or else to a patient's folder."""
    rows = _read_rows(path, settings, ("image", "image_id", "patient"))
    by_name, by_folder = defaultdict(list), defaultdict(list)
    for case in cohort.cases:
        *folders, name = case.image.split("/")
        for key in {case.image, files.stem(case.image), name, files.stem(name)}:
            by_name[key].append(case)
        for key in set(folders):
            by_folder[key].append(case)
    joined, missing, claimed = [], [], set[str]()
    for row in rows:
        found = by_name.get(row.image) or by_name.get(posixpath.basename(row.image), [])
        inside = by_folder.get(row.image, []) if row.ties.patient == row.image or not found else []
        claimed.update(case.image for case in inside or found)
        if inside:
            for case in inside:
                ties = Ties(row.ties.patient or row.image, row.ties.group)
                joined.append(replace(row, image_id=case.image, scans=case.scans, ties=ties))
        elif len(found) > 1:
            names = some(case.image for case in found)
            cohort.problems.append(f"{path}: {row.image!r} could be any of {names}. Give its whole path.")
        elif not found:
            missing.append(row.image)
        else:
            row.image_id = found[0].image if row.image_id == row.image else row.image_id
            masks = [str((path.parent / mask).absolute()) for mask in row.masks] or found[0].masks
            row.scans = [Scan.of(found[0].image, masks)]
            joined.append(row)
    if missing:
        cohort.problems.append(
            f"{path} names {count(len(missing), 'image')} not in the folder: {some(missing)}."
        )
    unlisted = [case for case in cohort.cases if case.image not in claimed]
    if unlisted and labelled:
        names = some(case.image for case in unlisted)
        cohort.problems.append(f"{path} has no row for {count(len(unlisted), 'image')}: {names}.")
    cohort.cases = joined if labelled else joined + unlisted


def _join_mias(cohort: Cohort, rows: list[tuple[str, str, str]]) -> None:
    # In sorted order, a film's worst finding comes last.
    films = {film: (int(number), severity) for film, number, severity in sorted(rows)}
    for case in cohort.cases:
        if film := films.get(files.stem(posixpath.basename(case.image))):
            case.label, case.ties.patient = MIAS_LABELS[film[1]], f"patient{(film[0] + 1) // 2:03}"
