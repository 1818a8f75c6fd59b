"""Lists what a model is asked to score, in any of the forms that `predict` takes."""

import fnmatch
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radloom.api.extraction import image_and_masks
from radloom.base import Array
from radloom.cohort.bundles import add_data_files, open_folders
from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.covariates import find_covariates
from radloom.cohort.discover import discover
from radloom.cohort.folders import find_patient_folders
from radloom.cohort.headers import FreshTags
from radloom.cohort.patients import assign_patients
from radloom.cohort.roles import find_roles, plain
from radloom.cohort.rows import find_scan_column
from radloom.cohort.scans import join_scans
from radloom.errors import RadloomError
from radloom.images.readers.files import Bundle, Hashed
from radloom.learning.about import About
from radloom.measure import Source
from radloom.settings import Settings
from radloom.wording import count, some

FRAME = "the DataFrame"
POSITION = "radloom position"  # a column by which a DataFrame's rows are put back in their order
FEW_ROWS = 10  # in more than these, a column is not empty by chance


class NewImage(NamedTuple):
    image: Source
    masks: list[Source]
    map_path: Path | None = None


type NewCase = dict[str, NewImage]  # by the name of its scan


def list_cases(given: Any, settings: Settings, about: About) -> tuple[Cohort, list[NewCase]]:
    if isinstance(given, str | os.PathLike):
        cohort = discover(Path(given), settings, labelled=False, scans=about.scans)
        return cohort, [
            {scan.name: _files_of(scan, cohort.root) for scan in case.scans} for case in cohort.cases
        ]
    is_frame, masked = hasattr(given, "columns"), about.masked
    if is_frame and about.scans:
        given = _rows_with_images(given, settings)
    items, cells, roles = (
        _read_frame(given, settings, masked) if is_frame else (_items(given, masked), {}, {})
    )
    images = [NewImage(*image_and_masks(item)) for item in items]
    if not images:
        raise RadloomError("There are no images to score.")
    cohort, headers = Cohort(Path(), roles=roles), FreshTags()
    for at, (image, masks, _) in enumerate(images):
        path = path_of(image)
        row = {role: column[at] for role, column in cells.items()}
        cohort.cases.append(case := Case.from_cells(row.get("image_id") or path or str(at), row))
        case.scans = [Scan.of(path, [path_of(mask) for mask in masks if path_of(mask)])] if path else []
    if is_frame:
        _add_columns(cohort.cases, given, [*settings.covariates, *_scan_header(settings)])
        find_scan_column(cohort, "The DataFrame", list(cohort.cases[0].covariates), settings)
    open_folders(cohort, settings, headers, None, nearby=0)
    add_data_files(cohort)
    if roles:
        find_patient_folders(cohort.cases)
    rows = join_scans(cohort, settings, headers, about.scans, cells.get("image_id", [""] * len(images)))
    find_covariates(cohort, settings.covariates)
    cohort.stop_on_problems()
    new = [{name: images[at] for name, at in own.items()} for own in rows]
    for case, scans in zip(cohort.cases, new, strict=True):
        for scan in case.scans:  # which may have been opened as a series, or lent a mask
            image, masks, _ = _files_of(scan, Path())
            if scan.members or not scans[scan.name].masks:
                scans[scan.name] = NewImage(image, masks or scans[scan.name].masks)
    tags = headers.tags(scan.first_file for scan in cohort.scans() if os.access(scan.first_file, os.R_OK))
    # A pattern has nothing to search in an array's position.
    searchable = tags or "image_id" in roles or settings.patient == "none"
    assign_patients(cohort, settings.patient if searchable else "auto", tags, labelled=False)
    return cohort, new


def _scan_header(settings: Settings) -> list[str]:
    return [] if settings.columns.scan in (None, "none") else [str(settings.columns.scan)]


def _is_blank(cell: Any) -> bool:
    import pandas as pd

    return cell == "" if isinstance(cell, str) else pd.isna(cell) is True


def _rows_with_images(frame: Any, settings: Settings) -> Any:
    """A row without an image stands for a missing scan."""
    roles = find_roles(Path(FRAME), list(map(str, frame.columns)), settings.columns, labelled=False)
    return (
        frame[[not _is_blank(cell) for cell in frame.iloc[:, roles["image"]]]] if "image" in roles else frame
    )


def _add_columns(cases: list[Case], frame: Any, covariates: list[str]) -> None:
    from radloom.cohort.table import as_text

    for name, column in frame.items():
        if plain(str(name)) in map(plain, covariates):
            for case, cell in zip(cases, as_text(column), strict=True):
                case.covariates[str(name)] = cell


def path_of(source: Source) -> str:
    """Empty for an image in memory."""
    if isinstance(source, Bundle):
        return source.path
    return os.fspath(source) if isinstance(source, str | os.PathLike) else ""


def _files_of(scan: Scan, root: Path) -> NewImage:
    image, *masks = (
        Bundle(str(root / name), [Hashed(str(root / file)) for file in scan.members[name]])
        if name in scan.members
        else root / name
        for name in scan.names
    )
    return NewImage(image, [*masks])


def _read_frame(
    frame: Any, settings: Settings, masked: bool
) -> tuple[list[Any], dict[str, list[str]], dict[str, str]]:
    """Its items, its other cells by role, and each role's header. Unnamed images and masks go by order."""
    from radloom.cohort.table import as_text

    if frame.empty:
        return [], {}, {}
    header = [*map(str, frame.columns), *(str(name or "") for name in frame.index.names)]
    roles = find_roles(Path(FRAME), header, settings.columns, labelled=False)
    spoken_for = set(map(plain, [*settings.covariates, *_scan_header(settings)]))
    free = [
        at for at in range(frame.shape[1]) if at not in roles.values() and plain(header[at]) not in spoken_for
    ]
    if "image" not in roles:
        if not free:
            raise RadloomError(
                f"The DataFrame has no `image` column. It has {some(map(str, frame.columns))}."
            )
        roles["image"] = free.pop(0)
    if masked and free:
        roles.setdefault("mask", free[-1])
    columns = [column for part in (frame, frame.index.to_frame()) for _, column in part.items()]
    items = list(columns[roles["image"]])
    if masked and "mask" in roles:
        pairs = zip(items, columns[roles["mask"]], strict=True)
        items = [image if _is_blank(mask) else (image, mask) for image, mask in pairs]
    cells = {role: as_text(columns[at]) for role, at in roles.items() if role not in ("image", "mask")}
    return items, cells, {role: header[at] for role, at in roles.items()}


def _items(given: Any, masked: bool) -> list[Any]:
    """Each is an image, or an (image, mask) tuple."""
    if isinstance(given, np.ndarray):
        if given.dtype.kind not in "OU":  # of numbers, it is one picture or volume
            return [given]
        return [tuple(row) if np.ndim(row) == 1 else row for row in given]
    is_pair = masked and isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], tuple)
    return [given] if is_pair or not isinstance(given, Iterable) or hasattr(given, "affine") else list(given)


def read_rows(given: Any, settings: Settings, columns: list[str]) -> tuple[Cohort, Array]:
    """The cases of a feature table, and their values in these columns. A DataFrame keeps its order."""
    from radloom.cohort.table import read_table

    if hasattr(given, "to_parquet"):
        if given.empty:
            raise RadloomError("There are no rows to score.")
        numbered = given.rename(columns=str).assign(**{POSITION: np.arange(len(given))})
        # The model's columns are taken by name, and a pattern that ignores others could match POSITION.
        others = [name for name in settings.columns.ignore if not fnmatch.fnmatchcase(POSITION, name)]
        settings = settings.model_copy(
            update={"columns": settings.columns.model_copy(update={"ignore": others})}
        )
        cohort, features = read_table(Path(FRAME), settings, labelled=False, loaded=numbered)
    elif isinstance(given, str | os.PathLike) and Path(given).is_file():
        cohort, features = read_table(Path(given), settings, labelled=False)
    else:
        raise RadloomError("This model was trained on a feature table, so it needs such a table or its path.")
    if lost := [name for name in columns if name not in features]:
        raise RadloomError(
            f"The table lacks {count(len(lost), 'column')} that the model needs: {some(lost)}."
        )
    empty = [name for name in columns if np.isnan(features[name]).all()]
    if empty and (len(cohort.cases) > FEW_ROWS or empty == columns):
        raise RadloomError(
            f"The table has no values in {count(len(empty), 'column')} that the model needs: {some(empty)}."
        )
    order = np.argsort(features.get(POSITION, np.arange(len(cohort.cases))))
    cohort.cases = [cohort.cases[at] for at in order]
    return cohort, np.column_stack([features[name][order] for name in columns])
