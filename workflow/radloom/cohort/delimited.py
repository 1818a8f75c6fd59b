"""Reads the rows of CSV, and of text with other separators."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from radloom.errors import RadloomError

SEPARATORS = "\t;,|"  # where a header holds several, the earlier is the separator
SEPARATOR = re.compile(f"[{SEPARATORS}]")
TITLE_ROWS = 20  # at most, above a header that cannot be told by its names


class Delimited:
    def __init__(self, path: Path, data: bytes, is_header: Callable[[list[str]], bool]) -> None:
        self._path = path
        # The last line is there to be swallowed, so that a quote left open always spans lines.
        self._lines = lines = [*io.StringIO(_decode(path, data), newline=None), "\n"]
        fullest = max(lines[:TITLE_ROWS], key=lambda line: len(SEPARATOR.findall(line)))
        self._header = next((line for line in lines if is_header(SEPARATOR.split(line))), fullest)
        self.separator = ","
        if SEPARATOR.search(self._header):
            sniffer = csv.Sniffer()
            sniffer.preferred = list(SEPARATORS)
            try:
                self.separator = sniffer.sniff(self._header, SEPARATORS).delimiter
            except csv.Error:
                self.separator = next(mark for mark in SEPARATORS if mark in self._header)

    def rows(self) -> Iterator[list[str]]:
        """A quote that would swallow the rows below it is dropped."""
        lines, start = self._lines, 0
        while start < len(lines):
            reader = csv.reader(
                map(lines.__getitem__, range(start, len(lines))),
                delimiter=self.separator,
                skipinitialspace=True,
            )
            first = start
            try:
                for row in reader:
                    stop = first + reader.line_num
                    if stop > start + 1 and not self._is_one_row(lines[start:stop]):
                        break
                    yield row
                    start = stop
                else:
                    return
            except csv.Error:  # a cell grew past the reader's limit
                pass
            self._drop_open_quote(start)

    def _is_one_row(self, lines: list[str]) -> bool:
        """Whether a cell with line breaks joins these lines, and not a stray quote or two."""
        try:
            list(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return False
        # In prose, a space follows each comma.
        spaced = f"{self.separator} " in self._header
        mark = re.compile(re.escape(self.separator) + ("" if spaced else "(?! )"))
        needed = max(len(self._cells(self._header.rstrip().rstrip(self.separator))) - 1, 1)
        first, *rest = (len(mark.findall(line)) >= needed for line in lines)
        return not (first and any(rest))

    def _drop_open_quote(self, at: int) -> None:
        opening = rf'((?:^|{re.escape(self.separator)}) *)"(?=(?:[^"]|"")*+$)'
        line, dropped = re.subn(opening, r"\1", self._lines[at], count=1)
        in_title = self._header in self._lines[at + 1 : TITLE_ROWS]
        if not dropped or not (in_title or len(self._cells(line)) == len(self._cells(self._header))):
            raise RadloomError(
                f"{self._path}, line {at + 1}, has a quotation mark that is never closed, "
                "or a cell too long to read. Close or delete the mark."
            )
        self._lines[at] = line

    def _cells(self, line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return []


def _decode(path: Path, data: bytes) -> str:
    import charset_normalizer

    # Left to guess freely, it takes Windows-1252 for other code pages, and valid UTF-8 for Windows-1252.
    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise RadloomError(
            f"{path} is not a sheet in Excel, UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8."
        )
    return str(match).lstrip("\ufeff")
