"""What the cohort's DICOM headers say, each read once. A run answers from its cache of file facts."""

import os
from collections.abc import Iterable, Mapping
from typing import Protocol

from radloom.cohort.case import Cohort
from radloom.cohort.files import NOT_DICOM
from radloom.cohort.identifiers import header_tags, summary_in
from radloom.images.series import Summary


class Tags(Protocol):
    def tags(self, paths: Iterable[str]) -> Mapping[str, str]:
        """The `header_tag` of those paths that are files."""

    def knows(self, path: str) -> bool:
        """Whether it was an image when it was last read, and is unchanged."""


class FreshTags:
    def __init__(self) -> None:
        self._read: dict[str, str] = {}

    def tags(self, paths: Iterable[str]) -> dict[str, str]:
        asked = list(paths)
        new = [path for path in dict.fromkeys(asked) if path not in self._read and os.path.isfile(path)]
        self._read |= zip(new, header_tags(new), strict=True)
        return {path: self._read[path] for path in asked if path in self._read}

    def knows(self, path: str) -> bool:
        return False


def summaries(cohort: Cohort, names: Iterable[str], tags: Tags) -> dict[str, Summary]:
    """Of those of the cohort's files that are DICOM, and say anything of their series."""
    paths = {name: cohort.path_of(name) for name in names if not NOT_DICOM.search(name)}
    found = tags.tags(paths.values())
    return {name: summary for name, path in paths.items() if (summary := summary_in(found.get(path, "")))}
