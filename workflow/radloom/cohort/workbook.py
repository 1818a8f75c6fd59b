"""Reads the tabs of an Excel or OpenDocument workbook as text."""

import html
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from radloom.errors import RadloomError

# A piece of a number format: quoted text, an escaped character, a digit's place, or a plain mark.
FORMAT_PIECE = re.compile(r'"([^"]*)"|\\(.)|(0)|([-/ ])')
ID_FORMAT = re.compile(f"(?:{FORMAT_PIECE.pattern})+")


class Workbook:
    def __init__(self, path: Path, data: bytes) -> None:
        self._path, self._data = path, data
        try:
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        except CalamineError as error:
            raise self._unreadable(error) from None
        tabs = [tab for tab in self._book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
        self.tabs = [tab.name for tab in tabs]
        self.visible_tabs = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible]

    def rows(self, name: str, holds_ids: Callable[[str], bool]) -> Iterator[list[str]]:
        """Below a heading that `holds_ids`, whole numbers are as their format shows them: 007 or P007."""
        try:
            tab = self._book.get_sheet_by_name(name, load_merged_cells=not self._is_open_document())
            merged = [] if self._is_open_document() else tab.merged_cell_ranges
        except CalamineError as error:
            raise self._unreadable(error) from None
        rows = [list(map(_text, row)) for row in tab.to_python(skip_empty_area=False)]
        if any(map(_is_id_format, self._custom_formats())):
            self._show_ids(name, rows, holds_ids)
        for (top, column), (bottom, _) in merged:  # a patient or label that spans its rows
            for row in rows[top + 1 : bottom + 1]:
                if any(row):
                    row[column : column + 1] = rows[top][column : column + 1]
        yield from rows

    def _show_ids(self, name: str, rows: list[list[str]], holds_ids: Callable[[str], bool]) -> None:
        import openpyxl  # far slower than calamine, which does not give formats

        columns: set[int] = set()
        with warnings.catch_warnings(action="ignore"):
            tab = openpyxl.load_workbook(io.BytesIO(self._data), read_only=True, data_only=True)[name]
            tab.reset_dimensions()  # some programs state them wrongly
            for row, cells in zip(rows, tab.iter_rows(), strict=False):
                for at, (text, cell) in enumerate(zip(row, cells, strict=False)):
                    if isinstance(cell.value, str):
                        columns.update([at] if holds_ids(text) else [])
                    elif at in columns and text.isdigit() and _is_id_format(cell.number_format):
                        row[at] = _shown(text, cell.number_format)

    def _custom_formats(self) -> list[str]:
        styles = self._part("xl/styles.xml").decode(errors="replace")
        return [html.unescape(code) for code in re.findall(r'formatCode="([^"]*)"', styles)]

    def _is_open_document(self) -> bool:
        return b"opendocument" in self._part("mimetype")

    def _part(self, name: str) -> bytes:
        try:
            return zipfile.ZipFile(io.BytesIO(self._data)).read(name)
        except zipfile.BadZipFile, KeyError:
            return b""

    def _unreadable(self, error: CalamineError) -> RadloomError:
        return RadloomError(
            f"{self._path} is not a readable workbook ({error}). Save it as .xlsx or CSV, "
            "or unpack it if it is an archive."
        )


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _is_id_format(code: str) -> bool:
    positive = code.partition(";")[0]
    return positive != "0" and "0" in positive and bool(ID_FORMAT.fullmatch(positive))


def _shown(digits: str, code: str) -> str:
    """Digits fill a format's places from the right, and the first place takes any that are left."""
    pieces = FORMAT_PIECE.findall(code.partition(";")[0])
    places = sum(bool(place) for _, _, place, _ in pieces)
    digits = digits.zfill(places)
    first = len(digits) - places + 1
    fill = iter([digits[:first], *digits[first:]])
    return "".join(
        next(fill) if place else quoted + escaped + mark for quoted, escaped, place, mark in pieces
    )
