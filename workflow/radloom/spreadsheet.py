"""Writes CSV in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from types import SimpleNamespace

from radloom.base import Record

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


def records_to_csv(records: Sequence[Record], header: Sequence[str] = ()) -> bytes:
    names = list(dict.fromkeys([*header, *(name for record in records for name in record)]))
    return to_csv(names, (map(record.get, names) for record in records))


def from_csv(data: bytes) -> Iterable[dict[str, str]]:
    """Read a file that `to_csv` wrote."""
    rows = ([unescape(cell) for cell in row] for row in csv.reader(io.StringIO(data.decode(), newline="")))
    header = next(rows)
    return (dict(zip(header, row, strict=True)) for row in rows)
