"""Things to tell the user. Code goes by a note's kind and severity, never by its wording."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

type Kind = Literal[
    "synthetic",
    "files",
    "classes",
    "patients",
    "columns",
    "images",
    "scans",
    "copies",
    "splits",
    "scores",
    "findings",
    "model",
]
type Severity = Literal["info", "warning"]  # a warning may change how the scores are read


class Note(NamedTuple):
    kind: Kind
    text: str
    severity: Severity = "info"


def is_synthetic(notes: Iterable[Note]) -> bool:
    return any(note.kind == "synthetic" for note in notes)
