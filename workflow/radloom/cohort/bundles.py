"""Lists the files of the images and masks that a cohort names by a folder, or by a detached header."""

import os
import posixpath
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

from radloom.cohort import files
from radloom.cohort.case import Cohort, Scan
from radloom.cohort.headers import Tags, summaries
from radloom.cohort.outlines import find_outlines
from radloom.cohort.settings import CohortSettings
from radloom.errors import BadImage
from radloom.images.readers import LONGEST_TEXT_HEADER, data_file
from radloom.images.series import Series, Summary, one_series, outlines_of

NEARBY = 2  # folders above a series in which its outlines are looked for


def open_folders(
    cohort: Cohort, settings: CohortSettings, tags: Tags, output: Path | None, nearby: int = NEARBY
) -> None:
    """A folder stands for one series. As a mask, it stands for its outlines, or else likewise."""
    is_folder = partial(_is_folder, cohort)
    scans = [
        scan
        for scan in cohort.scans()
        if any(is_folder(name) for name in scan.names if name not in scan.members)
    ]
    held = cache(partial(_held, cohort, tags, output))
    around: dict[str, Summary] = {}
    if scans and settings.masks == "auto" and not cohort.masked:
        for folder in _outermost(_above(scan.files[0], nearby) for scan in scans):
            around |= {
                name: summary for name, summary in held(folder).items() if summary.about.kind == "outline"
            }
    drawn_on = [summary.about.identity for summary in around.values()]
    opened: dict[Series, Scan] = {}
    for scan in scans:
        name = image = scan.files[0]
        try:
            masks = {
                mask: held(mask) if is_folder(mask) else summaries(cohort, [mask], tags)
                for mask in scan.masks
            }
            outlines = {
                name: about.identity
                for found in masks.values()
                for name, (about, _) in found.items()
                if about.kind == "outline"
            }
            series = Series(summaries(cohort, scan.files_of(image)[:1], tags))
            if image not in scan.members and is_folder(image):
                series = one_series(held(image), settings.series, [*outlines.values(), *drawn_on])
                scan.members[image], opened[series] = sorted(series.files), scan
            chosen = []
            for name, found in masks.items():
                inside = {file: outlines[file] for file in found if file in outlines}
                if is_folder(name) and not inside:
                    scan.members[name] = sorted(one_series(found, "auto").files)
                chosen += outlines_of(series, inside) if inside else [name]
            scan.set_masks(chosen)
        except BadImage as error:
            cohort.problems.append(f"{name}: {error}.")
            scan.members[name] = []
    for series, found_for_it in find_outlines(
        None, list(opened), around, lambda series: min(series.files)
    ).items():
        opened[series].set_masks(found_for_it)


def _is_folder(cohort: Cohort, name: str) -> bool:
    return not files.NOT_DICOM.search(name) and os.path.isdir(cohort.path_of(name))


def _held(cohort: Cohort, tags: Tags, output: Path | None, folder: str) -> dict[str, Summary]:
    found, _ = files.walk(Path(cohort.path_of(folder)), output, tags.knows)
    return summaries(cohort, (posixpath.normpath(posixpath.join(folder, name)) for name in found), tags)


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
