"""Reads delimited text and Excel as people save them. Every cell is text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from radloom.cohort.settings import Columns
from radloom.errors import RadloomError
from radloom.spreadsheet import unescape
from radloom.wording import some

# Headers are compared in lower case, without spaces or punctuation. A role's own name wins.
SYNONYMS = {
    "image": "image imagepath imagefile imagefilename imagefilepath imagename filename "
    "filepath file path img",
    "image_id": "imageid sampleid id",
    "label": "label labels class classname classlabel diagnosis category target outcome",
    "patient": "patient patientid patientno patientnr patientnumber subject subjectid subjectno "
    "subjectnumber participant participantid case caseid pid mrn",
    "group": "group groupid",
    "mask": "mask maskpath maskfile maskfilename segmentation",
    "split": "split subset set partition",
    "site": "site siteid centre center hospital institution",
}
ROLE_OF = {name: role for role, names in SYNONYMS.items() for name in names.split()}
VAGUE = {"id", "case", "caseid", "pid", "mrn"}  # these give way to any other synonym
EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SEPARATORS = "\t;,|"  # where a header holds several, the earlier is the separator


@dataclass
class Sheet:
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]  # with the row number that a spreadsheet shows
    separator: str = ""


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_roles(path: Path, header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Which column plays each role."""
    names = [plain(name) for name in header]
    chosen = {role: plain(name) for role in SYNONYMS if (name := getattr(columns, role))}
    roles = {}
    for role in SYNONYMS:
        own = chosen.get(role, plain(role))
        free = [at for at, name in enumerate(names) if role in chosen or name not in chosen.values()]
        found = [at for at in free if names[at] == own]
        if role in chosen and not found:
            raise RadloomError(f"{path} has no column {getattr(columns, role)!r}. It has {some(header)}.")
        found = found or [at for at in free if ROLE_OF.get(names[at]) == role]
        found = [at for at in found if names[at] not in VAGUE] or found
        if len(found) > 1:
            raise RadloomError(
                f"{path}: the columns {some(repr(header[at]) for at in found)} could each be the {role}. "
                f"Rename one, or choose with --set columns.{role}=NAME."
            )
        if found:
            roles[role] = found[0]
    return roles


def open_sheet(path: Path, columns: Columns, landmarks: Sequence[str]) -> Sheet:
    """The header is the first row to name one of the `landmarks` roles; anything above is a title."""
    wanted = {name for name, role in ROLE_OF.items() if role in landmarks}
    wanted |= {plain(name) for role in landmarks if (name := getattr(columns, role))}
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RadloomError(f"{path}: {error.strerror}.") from None
    tables, separator = (_excel(path, data), "") if data.startswith(EXCEL) else _delimited(path, data, wanted)
    first: list[str] = []
    for table in tables:
        tidy = enumerate(([unescape(cell.strip()) for cell in row] for row in table), 1)
        rows = ((number, row) for number, row in tidy if any(row))
        for _, row in rows:
            if wanted.intersection(map(plain, row)):
                return Sheet(row, _body(path, row, rows), separator)
            first = first or row
    if not first:
        raise RadloomError(f"{path} is empty.")
    raise RadloomError(
        f"{path} has no `{landmarks[0]}` column; its first row holds {some(cell[:40] for cell in first)}. "
        f"Add a header, or name the column with --set columns.{landmarks[0]}=NAME."
    )


def _body(
    path: Path, header: list[str], rows: Iterable[tuple[int, list[str]]]
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    try:
        for number, row in rows:
            if any(row[width:]):
                raise RadloomError(
                    f"{path}, row {number}, has more cells than the header. "
                    "Quote cells that hold the separator, and give every column a header."
                )
            if row != header:  # repeated where files were joined
                yield number, row[:width] + [""] * (width - len(row))
    except csv.Error as error:
        raise RadloomError(f"{path} has a quotation mark that is never closed ({error}).") from None


def _delimited(path: Path, data: bytes, wanted: set[str]) -> tuple[list[Iterable[list[str]]], str]:
    import charset_normalizer

    # Left to guess freely, it takes Windows-1252 for other code pages, and valid UTF-8 for Windows-1252.
    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise RadloomError(
            f"{path} is not a sheet in Excel, UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8."
        )
    lines = io.StringIO(str(match).lstrip("\ufeff"), newline=None).readlines()
    header = next(
        (line for line in lines if wanted.intersection(map(plain, re.split(f"[{SEPARATORS}]", line)))), ""
    )
    separator = ","
    if set(header) & set(SEPARATORS):
        sniffer = csv.Sniffer()
        sniffer.preferred = list(SEPARATORS)
        separator = sniffer.sniff(header, SEPARATORS).delimiter
    return [csv.reader(lines, delimiter=separator, skipinitialspace=True)], separator


def _excel(path: Path, data: bytes) -> list[Iterable[list[str]]]:
    import python_calamine

    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    def rows(tab: python_calamine.CalamineSheet) -> Iterator[list[str]]:
        cells = tab.to_python(skip_empty_area=False)
        for (top, column), (bottom, _) in tab.merged_cell_ranges:  # a patient or label that spans its rows
            for row in cells[top + 1 : bottom + 1]:
                if any(cell != "" for cell in row):
                    row[column : column + 1] = cells[top][column : column + 1]
        yield from ([text(cell) for cell in row] for row in cells)

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        tabs = [book.get_sheet_by_name(name, load_merged_cells=True) for name in book.sheet_names]
    except python_calamine.CalamineError as error:
        raise RadloomError(
            f"{path} is not a readable workbook ({error}). Save it as .xlsx or CSV, "
            "or unpack it if it is an archive."
        ) from None
    return list(map(rows, tabs))
