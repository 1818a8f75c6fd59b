"""Gives each case its marks: from a sheet, or from its masks."""

import math
import os
from pathlib import Path

from radloom.cohort.case import Case, Cohort
from radloom.cohort.joining import Index
from radloom.cohort.mark import Mark
from radloom.cohort.rows import tidy_path
from radloom.cohort.settings import CohortSettings, Columns
from radloom.cohort.sheet import find_roles, open_sheet, plain
from radloom.errors import RadloomError
from radloom.wording import SPELT_NUMBER, canonical, count, some

MEASURES = {"x": "x", "y": "y", "radius": "radius", "r": "radius"}
MEASURES |= {"width": "width", "w": "width", "height": "height", "h": "height"}
EMPTY = {"", "na", "n/a", "nan", "-"}
FORMS = "`x`, `y` and `radius`; or `x`, `y`, `width` and `height`; or `mask`"


def attach_marks(cohort: Cohort, source: Path, settings: CohortSettings) -> None:
    """mini-MIAS's own circles are there already."""
    if settings.marks != "auto":
        for case in cohort.cases:
            case.marks = []
    if settings.marks == "masks":
        _take_masks(cohort)
    elif settings.marks_sheet:
        if cohort.masked and settings.masks != "none":
            raise RadloomError(
                "`marks` teach the finder on whole images, but these images have masks. "
                "Add --set masks=none, or make the masks the marks with --set marks=masks."
            )
        _read_sheet(cohort, Path(settings.marks_sheet), settings)
    elif settings.marks == "auto" and (source.is_dir() or source.name.lower() == "samples.csv"):
        beside = next(cohort.root.glob("[Mm]arks.[Cc][Ss][Vv]"), None)
        if beside and (settings.masks == "none" or not cohort.masked):
            _read_sheet(cohort, beside, settings)


def _take_masks(cohort: Cohort) -> None:
    if not cohort.masked:
        raise RadloomError("`marks` is `masks`, but there are no masks. That of x.png is x_mask.png.")
    for case in cohort.cases:
        case.mark_masks = case.masks
        for scan in case.scans:
            scan.regions = []


def _read_sheet(cohort: Cohort, path: Path, settings: CohortSettings) -> None:
    columns = Columns(image=settings.columns.image, image_id=settings.columns.image_id)
    sheet = open_sheet(path, CohortSettings(columns=columns), ("image", "image_id"), labelled=False)
    roles = find_roles(path, sheet.header, columns, labelled=False)
    places = {MEASURES[name]: at for at, name in enumerate(map(plain, sheet.header)) if name in MEASURES}
    if not ({"x", "y"} <= places.keys() or "mask" in roles):
        raise RadloomError(
            f"{path} has the columns {some(sheet.header)}, but marks need {FORMS}. "
            "If it holds no marks, --set marks=none."
        )
    rows = [
        (number, tidy_path(row[roles.get("image", roles.get("image_id", 0))]), row)
        for number, row in sheet.rows
    ]
    index, by_id = Index(cohort.cases, [], "auto", {}), {case.image_id: case for case in cohort.cases}
    by_path = {cohort.path_of(case.image): case for case in cohort.cases}
    folder = os.path.abspath(path.parent)
    strays, faults = [], []
    for case in cohort.cases:
        case.marks, case.marked_side = [], 0
    for number, name, row in rows:
        exact = by_id.get(name) or by_path.get(os.path.normpath(os.path.join(folder, name)))
        found = [exact] if exact else index.images(name)
        if len(found) > 1:
            faults.append(f"row {number}: {name!r} could be any of {some((case.image for case in found), 3)}")
        elif not found:
            strays.append(f"{name!r} (row {number})")
        elif "mask" in roles and (mask := row[roles["mask"]]):
            found[0].mark_masks.append(
                os.path.relpath(os.path.join(folder, tidy_path(mask)), cohort.absolute_root)
            )
        elif fault := _add_mark(found[0], {name: row[at] for name, at in places.items()}):
            faults.append(f"row {number}: {fault}")
    if strays:
        cohort.problems.append(
            f"{path} has marks for {count(len(strays), 'image')} that the cohort lacks: {some(strays, 3)}. "
            "Mend or delete those rows, or --set marks=none."
        )
    if faults:
        cohort.problems.append(f"{path}, {some(faults, 3)}.")


def _add_mark(case: Case, cells: dict[str, str]) -> str:
    """Returns what is wrong, if anything is. A row with no numbers says that the image has no mark."""
    texts = {name: text for name, text in cells.items() if text.lower() not in EMPTY}
    numbers = {}
    for name, text in texts.items():
        if (number := _number(text)) is None:
            return f"its {name} is {text[:20]!r}, which is not a plain number"
        numbers[name] = number
    if numbers.keys() == {"x", "y", "radius"}:
        mark = Mark("circle", numbers["x"], numbers["y"], 2 * numbers["radius"], 2 * numbers["radius"])
    elif numbers.keys() == {"x", "y", "width", "height"}:
        width, height = numbers["width"], numbers["height"]
        mark = Mark("box", numbers["x"] + width / 2, numbers["y"] + height / 2, width, height)
    else:
        return f"it gives {some(numbers)}, but a mark is {FORMS}" if numbers else ""
    if min(mark.width, mark.height) < 1 or max(numbers.values()) <= 1:
        return "its mark is smaller than a pixel; give positions and sizes in pixels, not as fractions"
    if mark not in case.marks:
        case.marks.append(mark)
    return ""


def _number(text: str) -> float | None:
    """With a decimal point or comma. 1,000 could be either, and is refused."""
    value = canonical(text)
    return float(value) if SPELT_NUMBER.fullmatch(value) and math.isfinite(float(value)) else None
