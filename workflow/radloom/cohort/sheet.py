"""Opens a sheet, and finds its header and rows. Every cell is text."""

import bz2
import gzip
import itertools
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from radloom.cohort.delimited import TITLE_ROWS, Delimited
from radloom.cohort.roles import SYNONYMS, headers_for, plain
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.spreadsheet import unescape
from radloom.wording import normalise, some

EXCEL = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
COMPRESSED: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh9": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}


@dataclass
class Sheet:
    header: list[str]
    rows: Iterator[tuple[int, list[str]]]  # with the row number that a spreadsheet shows
    separator: str = ""


def open_sheet(path: Path, settings: CohortSettings, landmarks: Sequence[str], labelled: bool) -> Sheet:
    """The header is the first row to name one of the `landmarks` roles; anything above is a title.

    Without landmarks, it is the first row that names any role, or else that is about as full as those below.
    """
    wanted = headers_for(settings.columns, landmarks or SYNONYMS)

    def is_header(row: list[str]) -> bool:
        return not wanted.isdisjoint(map(plain, row))

    data = _read(path)
    if data.startswith(EXCEL):
        tabs, separator = _tabs(path, data, settings, labelled), ""
    else:
        text = Delimited(path, data, is_header)
        tabs, separator = {"": text.rows()}, text.separator
    sheets: dict[str, Sheet] = {}
    first: list[str] = []
    for name, tab in tabs.items():
        tidy = enumerate(([unescape(cell.strip()) for cell in row] for row in tab), 1)
        rows: Iterator[tuple[int, list[str]]] = ((number, row) for number, row in tidy if any(row))
        top = list(itertools.islice(rows, TITLE_ROWS))
        first = first or (top[0][1] if top else [])
        rows = itertools.chain(top, rows)
        if landmarks or any(is_header(row) for _, row in top):
            header = next((row for _, row in rows if is_header(row)), None)
        else:
            width = max((sum(map(bool, row)) for _, row in top), default=0)
            header = next((row for _, row in rows if sum(map(bool, row)) > width / 2), None)
        if header:
            sheets[name] = Sheet(header, _body(path, header, rows), separator)
    if sheets:
        return _choose(path, sheets, headers_for(settings.columns, ["label"] if labelled else []))
    if not first:
        raise RadloomError(f"{path} is empty.")
    raise RadloomError(
        f"{path} has no `{getattr(settings.columns, landmarks[0]) or landmarks[0]}` column; "
        f"its first row holds {some(cell[:40] for cell in first)}. "
        f"Name the column with --set columns.{landmarks[0]}=NAME, or add a header if there is none. "
        "For a sheet of patients, give the images' folder as the input, and --set labels=SHEET."
    )


def _read(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RadloomError(f"{path}: {error.strerror}.") from None
    try:
        return next((unpack(data) for magic, unpack in COMPRESSED.items() if data.startswith(magic)), data)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise RadloomError(f"{path} is a damaged or truncated archive ({error}).") from None


def _tabs(
    path: Path, data: bytes, settings: CohortSettings, labelled: bool
) -> dict[str, Iterator[list[str]]]:
    from radloom.cohort.workbook import Workbook

    book = Workbook(path, data)
    chosen = [name for name in book.tabs if normalise(name) == normalise(settings.tab or "")]
    if settings.tab and labelled and not chosen:
        raise RadloomError(f"{path} has no tab {settings.tab!r}. It has {some(map(repr, book.tabs))}.")
    ids = headers_for(settings.columns, SYNONYMS)
    return {name: book.rows(name, lambda text: plain(text) in ids) for name in chosen or book.visible_tabs}


def _choose(path: Path, sheets: dict[str, Sheet], label_names: set[str]) -> Sheet:
    """A tab with rows comes before a bare header, and one with labels before one without."""
    if len(sheets) > 1:
        sheets = {name: sheet for name, sheet in sheets.items() if _has_rows(sheet)} or sheets
        sheets = {
            name: sheet
            for name, sheet in sheets.items()
            if label_names.intersection(map(plain, sheet.header))
        } or sheets
    if len(sheets) > 1:
        raise RadloomError(
            f"{path}: which tab holds the cohort? It could be any of {some(map(repr, sheets))}. "
            "Choose with --set tab=NAME, or put all rows on one tab."
        )
    return next(iter(sheets.values()))


def _has_rows(sheet: Sheet) -> bool:
    try:
        sheet.rows = itertools.chain([next(sheet.rows)], sheet.rows)
    except StopIteration:
        return False
    return True


def _body(
    path: Path, header: list[str], rows: Iterable[tuple[int, list[str]]]
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    for number, row in rows:
        if any(row[width:]):
            raise RadloomError(
                f"{path}, row {number}, has more cells than the header. "
                "Quote cells that hold the separator, and give every column a header."
            )
        if row != header:  # repeated where files were joined
            yield number, row[:width] + [""] * (width - len(row))
