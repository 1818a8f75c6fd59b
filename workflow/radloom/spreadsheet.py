"""Writes CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import TextIO

type Cell = str | float | None
type Row = dict[str, Cell]  # by heading

FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@lru_cache(maxsize=1 << 18)
def escape(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """None and NaN become empty cells."""
    # With its own CRLF, the writer quotes a cell that holds either character. Rows then end in LF alone.
    writer = csv.writer(SimpleNamespace(write=lambda row: file.write(f"{row[:-2]}\n")))
    writer.writerow(map(escape, header))
    writer.writerows(
        [escape(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in row]
        for row in rows
    )


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    write_csv(text := io.StringIO(), header, rows)
    return text.getvalue().encode()


def headings(rows: Iterable[Mapping[str, Cell]]) -> list[str]:
    """Every one that any row has."""
    return list(dict.fromkeys(name for row in rows for name in row))


def rows_to_csv(rows: Sequence[Mapping[str, Cell]]) -> bytes:
    header = headings(rows)
    return to_csv(header, (map(row.get, header) for row in rows))


def _reader(data: bytes) -> Iterator[list[str]]:
    return csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""))


def first_column(data: bytes) -> list[str]:
    """Of a file that `to_csv` wrote, below its header."""
    return [unescape(row[0]) for row in _reader(data)][1:]


def from_csv(data: bytes) -> Iterator[dict[str, str]]:
    """Read a file that `to_csv` wrote."""
    rows = (map(unescape, row) for row in _reader(data))
    header = list(next(rows))
    return (dict(zip(header, row, strict=True)) for row in rows)
