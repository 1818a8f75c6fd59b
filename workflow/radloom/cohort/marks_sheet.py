"""Reads a sheet of marks: a row per lesion."""

import math
import os
from pathlib import Path
from typing import NamedTuple

from radloom.cohort.mark import Mark
from radloom.cohort.roles import find_roles, plain
from radloom.cohort.rows import tidy_path
from radloom.cohort.settings import CohortSettings, Columns
from radloom.cohort.sheet import open_sheet
from radloom.errors import RadloomError
from radloom.wording import SPELT_NUMBER, canonical, some

MEASURES = {"r": "radius", "w": "width", "h": "height"}  # by header
MEASURES |= {"x1": "xmin", "y1": "ymin", "x2": "xmax", "y2": "ymax"}
MEASURES |= {name: name for name in ("x", "y", "diameter", *MEASURES.values())}
SIZES = {"width", "height"}  # some tools give these beside the corners
EMPTY = {"", "na", "n/a", "nan", "-"}
FORMS = "`x`, `y` and `radius`; `x`, `y`, `width` and `height`; `xmin`, `ymin`, `xmax` and `ymax`; or `mask`"


class MarkRow(NamedTuple):
    number: int  # as a spreadsheet shows it
    image: str
    mask: str  # an absolute path, or empty
    measures: dict[str, str]  # those that are filled in

    def mark(self) -> Mark | None:
        """None if the row says that its image has none. A `ValueError` says what is wrong."""
        given = {name: _number(name, text) for name, text in self.measures.items()}
        if not any(given.values()):
            return None
        match given:
            case {"x": x, "y": y, "radius": radius, **rest} if not rest:
                mark = Mark("circle", x, y, 2 * radius, 2 * radius)
            case {"x": x, "y": y, "diameter": diameter, **rest} if not rest:
                mark = Mark("circle", x, y, diameter, diameter)
            case {"x": x, "y": y, "width": width, "height": height, **rest} if not rest:
                mark = Mark("box", x + width / 2, y + height / 2, width, height)
            case {"xmin": left, "ymin": top, "xmax": right, "ymax": bottom, **rest} if rest.keys() <= SIZES:
                mark = Mark("box", (left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
            case _:
                raise ValueError(f"it gives {some(given)}, but a mark is {FORMS}")
        if min(mark.width, mark.height) < 1 or max(given.values()) <= 1:
            raise ValueError(
                "its mark is smaller than a pixel; give positions and sizes in pixels, not as fractions"
            )
        return mark


def read_marks(path: Path, settings: CohortSettings) -> list[MarkRow]:
    columns = Columns(image=settings.columns.image, image_id=settings.columns.image_id)
    sheet = open_sheet(path, CohortSettings(columns=columns), ("image", "image_id"), labelled=False)
    roles = find_roles(path, sheet.header, columns, labelled=False)
    names = (plain(name).removesuffix("px").removesuffix("pixels") for name in sheet.header)
    places = {MEASURES[name]: at for at, name in enumerate(names) if name in MEASURES}
    if not ({"x", "y"} <= places.keys() or {"xmin", "ymin"} <= places.keys() or "mask" in roles):
        raise RadloomError(
            f"{path} has the columns {some(sheet.header)}, but marks need {FORMS}. "
            "If it holds no marks, --set marks=none."
        )
    rows = []
    for number, row in sheet.rows:
        cells = ["" if text.lower() in EMPTY else text for text in row]
        image = row[roles.get("image", roles.get("image_id", 0))]
        mask = cells[roles["mask"]] if "mask" in roles else ""
        measures = {name: cells[at] for name, at in places.items() if cells[at]}
        rows.append(MarkRow(number, image and tidy_path(image), mask and beside(path, mask), measures))
    return rows


def beside(sheet: Path, name: str) -> str:
    return os.path.abspath(os.path.join(sheet.parent, tidy_path(name)))


def _number(name: str, text: str) -> float:
    """With a decimal point or comma. 1,000 could be either, and is refused."""
    value = canonical(text)
    if not (SPELT_NUMBER.fullmatch(value) and math.isfinite(float(value))):
        raise ValueError(f"its {name} is {text[:20]!r}, which is not a plain number")
    return float(value)
