"""Writes CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace

type Cell = str | float | None
type Row = dict[str, Cell]  # by heading

FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@lru_cache(maxsize=1 << 18)
def escape(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def to_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """None and NaN become empty cells."""
    text = io.StringIO()
    # With its own CRLF, the writer quotes a cell that holds either character. Rows then end in LF alone.
    writer = csv.writer(SimpleNamespace(write=lambda row: text.write(f"{row[:-2]}\n")))
    writer.writerow(map(escape, header))
    writer.writerows(
        [escape(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in row]
        for row in rows
    )
    return text.getvalue().encode()


def rows_to_csv(rows: Sequence[Mapping[str, Cell]]) -> bytes:
    """With a column for every heading that any row has."""
    header = list(dict.fromkeys(name for row in rows for name in row))
    return to_csv(header, (map(row.get, header) for row in rows))


def first_column(data: bytes) -> list[str]:
    """Of a file that `to_csv` wrote, below its header."""
    return [unescape(row[0]) for row in csv.reader(io.StringIO(data.decode(), newline=""))][1:]


def from_csv(data: bytes) -> Iterator[dict[str, str]]:
    """Read a file that `to_csv` wrote."""
    rows = ([unescape(cell) for cell in row] for row in csv.reader(io.StringIO(data.decode(), newline="")))
    header = next(rows)
    return (dict(zip(header, row, strict=True)) for row in rows)
