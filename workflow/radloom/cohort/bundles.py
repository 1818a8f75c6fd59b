"""Lists the files of the images and masks that a cohort names by a folder, or by a detached header."""

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from radloom.cohort import files
from radloom.cohort.case import Cohort, Scan
from radloom.cohort.headers import Tags, summaries
from radloom.cohort.outlines import find_outlines, note_joined
from radloom.cohort.settings import CohortSettings
from radloom.errors import BadImage
from radloom.images.image import Identity
from radloom.images.readers import LONGEST_TEXT_HEADER, data_file
from radloom.images.series import Series, Summary, one_series, outlines_among, outlines_of

NEARBY = 2  # folders above a series in which its outlines are looked for


def open_folders(
    cohort: Cohort, settings: CohortSettings, tags: Tags, output: Path | None, nearby: int = NEARBY
) -> None:
    """A folder stands for one series. As a mask, it stands for its outlines, or else likewise.

    If the cohort names no masks, outlines are looked for up to `nearby` folders above each series.
    """
    folders = _Folders(cohort, tags, output)
    scans = [scan for scan in cohort.scans() if any(folders.is_closed(scan, name) for name in scan.names)]
    folders.read_together(scan.files[0] for scan in scans if folders.is_closed(scan, scan.files[0]))
    around: dict[str, Summary] = {}
    if scans and settings.masks == "auto" and not cohort.masked:
        for folder in _outermost(_above(scan.files[0], nearby) for scan in scans):
            with suppress(PermissionError):  # nobody asked for all that lies there
                around |= outlines_among(folders.held(folder))
    opened: dict[Series, Scan] = {}
    for scan in scans:
        named = {mask: folders.held(mask) for mask in scan.masks if settings.masks == "auto"}
        outlines = [
            each.about.identity
            for held in (around, *named.values())
            for each in outlines_among(held).values()
        ]
        if series := folders.open(scan, scan.files[0], settings.series, outlines):
            opened[series] = scan
        masks = []
        for mask, held in named.items():
            if inside := outlines_among(held):
                masks += outlines_of(series, inside)
            else:
                folders.open(scan, mask, "auto", [])
                masks.append(mask)
        scan.set_masks(masks)
    found = find_outlines(list(opened), around, lambda series: min(series.files))
    for series, masks in found.items():
        opened[series].set_masks(masks)
    note_joined(cohort, found)


class _Folders:
    def __init__(self, cohort: Cohort, tags: Tags, output: Path | None) -> None:
        self._cohort, self._tags, self._output = cohort, tags, output
        self.held, self._files = cache(self._held), cache(self._list)

    def read_together(self, folders: Iterable[str]) -> None:
        """One series has too few headers to fill the cores."""
        names = (name for folder in folders for name in self._files(folder))
        self._tags.tags(self._cohort.path_of(name) for name in names if not files.NOT_DICOM.search(name))

    def is_closed(self, scan: Scan, name: str) -> bool:
        """Whether it is a folder whose files are not listed yet."""
        return name not in scan.members and self._is_folder(name)

    def open(self, scan: Scan, name: str, pattern: str, outlines: list[Identity]) -> Series | None:
        """List the files of the series that a name stands for. None if it stands for no DICOM image."""
        if not self.is_closed(scan, name):
            first = self.held(scan.files_of(name)[0])
            return Series(first) if first else None
        try:
            series = one_series(self.held(name), pattern, outlines)
        except BadImage as error:
            self._cohort.problems.append(f"{name}: {error}.")
            scan.members[name] = []
            return None
        scan.members[name] = sorted(series.files)
        return series

    def _is_folder(self, name: str) -> bool:
        return not files.NOT_DICOM.search(name) and os.path.isdir(self._cohort.path_of(name))

    def _held(self, name: str) -> dict[str, Summary]:
        """The DICOM files under a folder, or a file itself."""
        return summaries(self._cohort, self._files(name), self._tags)

    def _list(self, name: str) -> list[str]:
        if not self._is_folder(name):
            return [name]
        found, _ = files.walk(Path(self._cohort.path_of(name)), self._output, self._tags.knows)
        return [posixpath.normpath(posixpath.join(name, file)) for file in found]


def _above(folder: str, levels: int) -> str:
    """It never leads out of the sheet's own folder, or for a series elsewhere, beyond the series' parent."""
    if posixpath.isabs(folder) or folder.startswith(".."):
        parent = posixpath.dirname(folder)
        return parent if levels and posixpath.basename(parent) not in ("", "..") else folder
    parts = folder.split("/")
    return "/".join(parts[: max(len(parts) - levels, 0)]) or "."


def _outermost(folders: Iterable[str]) -> list[str]:
    distinct = set(folders)
    return sorted(
        name for name in distinct if not any(str(parent) in distinct for parent in Path(name).parents)
    )


def add_data_files(cohort: Cohort) -> None:
    """A detached header is hashed along with its voxels. If those are missing, reading it says so."""
    for scan in cohort.scans():
        for name in scan.names:
            if files.DETACHED.search(name) and os.path.isfile(cohort.path_of(name)):
                with open(cohort.path_of(name), "rb") as file:
                    voxels = data_file(file.read(LONGEST_TEXT_HEADER))
                if voxels and os.path.isfile(
                    cohort.path_of(beside := posixpath.join(posixpath.dirname(name), voxels))
                ):
                    scan.members[name] = [name, beside]
