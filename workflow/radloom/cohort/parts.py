"""The parts of a case that each get their own columns: its scans, their channels, and their regions."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

SEPARATOR = "__"  # between a feature and its part, so that a column still starts with its family


class Part(NamedTuple):
    """A field is empty unless the study has several of its kind. So most studies have only `Part()`."""

    scan: str = ""
    channel: str = ""
    region: str = ""

    @property
    def name(self) -> str:
        return "_".join(re.findall(r"[^\s_]+", " ".join(self)))

    @property
    def description(self) -> str:
        return ", ".join(f"{kind} {name}" for kind, name in zip(self._fields, self, strict=True) if name)

    def of(self, name: str) -> str:
        """An image's or a case's name, for a message about this part of it."""
        return f"{name} ({self.description})" if any(self) else name

    def column(self, feature: str) -> str:
        return f"{feature}{SEPARATOR}{self.name}" if self.name else feature


def are_named(parts: Iterable[Part]) -> bool:
    return any(map(any, parts))


def row_noun(parts: Iterable[Part]) -> str:
    """What a row of the table is called: a case if it has several scans, and otherwise an image."""
    return "case" if any(part.scan for part in parts) else "image"


def feature_of(column: str) -> str:
    """Of a named part's column."""
    return column.rpartition(SEPARATOR)[0]


def absent_regions(parts: Collection[Part], empty: Collection[Part]) -> set[Part]:
    """Of one case's parts with an empty mask, those that are no fault: their scan has another region."""
    outlined = {part.scan for part in parts if part not in empty}
    return {part for part in empty if part.scan in outlined}
