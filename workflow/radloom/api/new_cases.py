"""Lists and measures what a model is asked to score, in any of the forms that `predict` takes."""

import fnmatch
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radloom.api.extraction import image_and_masks
from radloom.api.looking import Look, Looker
from radloom.base import Array
from radloom.cohort.bundles import add_data_files, open_folders
from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.covariates import find_covariates
from radloom.cohort.discover import discover
from radloom.cohort.folders import find_patient_folders
from radloom.cohort.headers import FreshTags
from radloom.cohort.patients import assign_patients
from radloom.cohort.sheet import find_roles, plain
from radloom.digests import file_sha256
from radloom.errors import BadImage, RadloomError
from radloom.features.extractor import Extractor
from radloom.images.readers.files import Bundle, Hashed, joint_hash
from radloom.images.sketch import sketch
from radloom.learning.about import About
from radloom.measure import Source, measure
from radloom.settings import Settings
from radloom.units import REMEDIES, units_of
from radloom.wording import count, some

FRAME = "the DataFrame"
POSITION = "radloom position"  # a column by which a DataFrame's rows are put back in their order
FEW_ROWS = 10  # in more than these, a column is not empty by chance


class NewImage(NamedTuple):
    image: Source
    masks: list[Source]
    map_path: Path | None = None


class Measured(NamedTuple):
    values: list[float]
    kind: str
    sha256: str
    thumbnail: bytes
    sketch: Array | None
    look: Look | None


def list_images(given: Any, settings: Settings, masked: bool) -> tuple[Cohort, list[NewImage]]:
    if isinstance(given, str | os.PathLike):
        cohort = discover(Path(given), settings, labelled=False)
        return cohort, [_files_of(case.scans[0], cohort.root) for case in cohort.cases]
    items, cells, roles = (
        _read_frame(given, settings, masked) if hasattr(given, "columns") else (_items(given, masked), {}, {})
    )
    images = [NewImage(*image_and_masks(item)) for item in items]
    if not images:
        raise RadloomError("There are no images to score.")
    cohort, headers = Cohort(Path(), roles=roles), FreshTags()
    for at, (image, masks, _) in enumerate(images):
        path = _path(image)
        row = {role: column[at] for role, column in cells.items()}
        cohort.cases.append(case := Case.from_cells(row.get("image_id") or path or str(at), row))
        case.scans = [Scan.of(path, [_path(mask) for mask in masks if _path(mask)])] if path else []
    if settings.covariates and hasattr(given, "columns"):
        _add_columns(cohort.cases, given, settings.covariates)
    find_covariates(cohort, settings.covariates)
    open_folders(cohort, settings, headers, None, nearby=0)
    cohort.stop_on_problems()
    add_data_files(cohort)
    for at, case in enumerate(cohort.cases):
        if case.scans and case.scans[0].members:
            image, masks, _ = _files_of(case.scans[0], Path())
            images[at] = NewImage(image, masks or images[at].masks)
    tags = headers.tags(case.first_file for case in cohort.cases if os.access(case.first_file, os.R_OK))
    if roles:
        find_patient_folders(cohort.cases)
    # A pattern has nothing to search in an array's position.
    searchable = tags or "image_id" in roles or settings.patient == "none"
    assign_patients(cohort, settings.patient if searchable else "auto", tags, labelled=False)
    return cohort, images


def _add_columns(cases: list[Case], frame: Any, covariates: list[str]) -> None:
    from radloom.cohort.table import as_text

    for name, column in frame.items():
        if plain(str(name)) in map(plain, covariates):
            for case, cell in zip(cases, as_text(column), strict=True):
                case.covariates[str(name)] = cell


def _path(source: Source) -> str:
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


def _hash_of(image: Source) -> str:
    files = [file.path for file in image.files] if isinstance(image, Bundle) else [_path(image)]
    return joint_hash(map(file_sha256, files))


def _read_frame(
    frame: Any, settings: Settings, masked: bool
) -> tuple[list[Any], dict[str, list[str]], dict[str, str]]:
    """Its items, its other cells by role, and each role's header. Unnamed images and masks go by order."""
    from radloom.cohort.table import as_text

    if frame.empty:
        return [], {}, {}
    header = [*map(str, frame.columns), *(str(name or "") for name in frame.index.names)]
    roles = find_roles(Path(FRAME), header, settings.columns, labelled=False)
    free = [at for at in range(frame.shape[1]) if at not in roles.values()]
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
        items = list(zip(items, columns[roles["mask"]], strict=True))
    cells = {role: as_text(columns[at]) for role, at in roles.items() if role not in ("image", "mask")}
    return items, cells, {role: header[at] for role, at in roles.items()}


def _items(given: Any, masked: bool) -> list[Any]:
    """Each is an image, or an (image, mask) tuple."""
    if isinstance(given, np.ndarray):  # of numbers, it is one picture or volume
        return (
            [given]
            if given.dtype.kind not in "OU"
            else [tuple(row) if np.ndim(row) == 1 else row for row in given]
        )
    is_pair = masked and isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], tuple)
    return [given] if is_pair or not isinstance(given, Iterable) or hasattr(given, "affine") else list(given)


def read_rows(given: Any, settings: Settings, columns: list[str]) -> tuple[Cohort, Array]:
    """The cases of a feature table, and their values in these columns. A DataFrame keeps its order."""
    from radloom.cohort.table import read_table

    if hasattr(given, "to_parquet"):
        if given.empty:
            raise RadloomError("There are no rows to score.")
        with tempfile.TemporaryDirectory() as folder:
            numbered = given.rename(columns=str).assign(**{POSITION: np.arange(len(given))})
            numbered.to_parquet(path := Path(folder, FRAME))
            # The model's columns are taken by name, and a pattern that ignores others could match POSITION.
            others = [name for name in settings.columns.ignore if not fnmatch.fnmatchcase(POSITION, name)]
            settings = settings.model_copy(
                update={"columns": settings.columns.model_copy(update={"ignore": others})}
            )
            cohort, features = read_table(path, settings, labelled=False)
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


def measure_new(
    about: About,
    settings: Settings,
    extractor: Extractor,
    sketched: bool,
    looker: Looker | None,
    new: NewImage,
) -> Measured | BadImage:
    families = extractor.families_behind(about.columns)
    try:
        features, working = measure(
            new.image, new.masks, settings, extractor, None if extractor.same_slices else families
        )
    except BadImage as error:
        return error
    path = _path(new.image)
    units = units_of(
        working.facts, settings.preprocess, about.masked, [extractor.families[name] for name in families]
    )
    for quantity, trained in about.units.items():
        if (unit := units.get(quantity, trained)) != trained:
            return BadImage(
                f"{path or 'The array'}: its {quantity} would be in {unit}, but the model's are in "
                f"{trained}. Save it like the training images, "
                f"or run the study again with --set {REMEDIES[quantity]}"
            )
    look = looker(working, new.map_path) if looker else None
    if not look and about.finder_votes:
        return BadImage(f"{path or 'The array'}: it is a volume, but the model's finder needs a 2D image")
    return Measured(
        [features[name] for name in about.columns],
        working.kind,
        _hash_of(new.image) if path and not working.facts.blank else "",
        working.thumbnail,
        sketch(working.source) if sketched else None,
        look,
    )
