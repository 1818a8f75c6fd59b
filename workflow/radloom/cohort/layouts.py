"""The ways in which a cohort may be laid out. Each becomes a list of cases."""

import os
import posixpath
import re
from pathlib import Path

from radloom.cohort import exports, files, folders, mias
from radloom.cohort.bundles import open_folders
from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.headers import Tags, summaries
from radloom.cohort.joining import join_sheet, lists_slices, read_labels
from radloom.cohort.marks import drawn_marks
from radloom.cohort.mask_files import masks_beside, masks_of_series, separate_masks
from radloom.cohort.rows import merge_rows, read_rows
from radloom.cohort.settings import CohortSettings
from radloom.cohort.tally import Tally
from radloom.errors import RadloomError
from radloom.images.readers import FORMATS, HEAD, kind_of
from radloom.images.series import Summary, kinds_counted, outlines_among
from radloom.locations import STATE
from radloom.wording import count, some

UNDECODABLE = re.compile("[\udc80-\udcff]")  # how Python spells a file name's bytes that are not UTF-8


def read_layout(
    source: Path, settings: CohortSettings, output: Path | None, labelled: bool, tags: Tags
) -> Cohort:
    if not source.exists():
        raise RadloomError(f"{source} does not exist. Give a folder of images, a sample sheet or `demo`.")
    if not source.is_dir():
        with source.open("rb") as file:
            is_image = files.IMAGE.search(source.name) or kind_of(file.read(HEAD)) == "dicom"
        if not is_image:
            return _from_sheet(source, settings, labelled, output, tags)
        cohort = Cohort(source.parent, [Case(source.name, [Scan([source.name])])], tally=Tally(found=1))
        _add_masks_beside(cohort)
        return cohort
    if (source / STATE).is_dir():
        raise RadloomError(f"{source} is a results folder. Give the images that it was made from.")
    if not settings.labels and (listed := next(source.glob("[Ss]amples.[Cc][Ss][Vv]"), None)):
        return _from_sheet(listed, settings, labelled, output, tags)

    cohort, strays = _from_folder(source, output, tags, drawn_marks(source, settings))
    sheet = read_labels(Path(settings.labels), settings, labelled) if settings.labels else None
    if sheet:
        named = {mask for row in sheet.cases for mask in row.masks}
        strays = [name for name in strays if cohort.path_of(name) not in named]
    ids = _sort_dicom(cohort, strays, sheet, settings, tags)
    if settings.masks == "auto":
        _report_strays(cohort, strays)
    folders.split_by_folder(cohort)
    if sheet:
        join_sheet(cohort, sheet, settings, labelled, ids)
        open_folders(cohort, settings, tags, output)
        folders.find_patient_folders(cohort.cases)
    elif (info := source / "Info.txt").is_file() and (rows := mias.ROW.findall(info.read_text("latin-1"))):
        mias.join(cohort, rows)
    else:
        folders.label_by_folder(cohort.cases)
    return cohort


def _from_folder(root: Path, output: Path | None, tags: Tags, drawn: set[str]) -> tuple[Cohort, list[str]]:
    """A case for each image file, and the files that are named like masks but match none of those."""
    found, others = files.walk(Path(os.path.abspath(root)), output, tags.knows)
    tally = Tally("folder", len(found) + len(others))
    found = [name for name in found if os.path.abspath(root / name) not in drawn] if drawn else found
    images, masks = separate_masks(root, found)
    if found and not images:
        raise RadloomError(f"Every image in {root} is named like a mask. List the images in a sample sheet.")
    if not images:
        held = f" It holds {some(others, 3)}." if others else ""
        raise RadloomError(f"{root} holds no {FORMATS} image.{held}")
    cohort = Cohort(root, [Case(path, [Scan.of(path, masks.get(files.stem(path), []))]) for path in images])
    cohort.tally = tally
    tally.subtract("no_image_type", len(others))
    tally.subtract("masks", tally.remaining - len(images))
    if others:
        cohort.note(
            "files", f"Passed over {count(len(others), 'file')} of no known image type: {some(others, 3)}."
        )
    if garbled := [ascii(path) for path in found if not path.isascii() and UNDECODABLE.search(path)]:
        raise RadloomError(f"These file names are not valid UTF-8; rename them: {some(garbled)}.")
    owners = set(map(files.stem, images))
    return cohort, [path for owner in masks if owner not in owners for path in masks[owner]]


def _sort_dicom(
    cohort: Cohort, strays: list[str], sheet: Cohort | None, settings: CohortSettings, tags: Tags
) -> dict[str, str]:
    """Make volumes of the DICOM series, where the cohort is one of volumes. Returns each file's patient.

    `strays` loses the masks that are thereby paired.
    """
    if not (headers := summaries(cohort, (case.image for case in cohort.cases), tags)):
        return {}
    beside = summaries(cohort, [*strays, *(mask for case in cohort.cases for mask in case.masks)], tags)
    headers |= outlines_among(beside)
    strays[:] = [name for name in strays if name not in headers]
    if sheet and all(row.masks for row in sheet.cases):
        _keep_named_outlines(cohort, headers, {mask for row in sheet.cases for mask in row.masks}, tags)
    ids = {name: summary.about.identity.patient for name, summary in headers.items()}
    found = exports.series_of(headers)
    stacked = {name for series in found if len(series.files) > 1 for name in series.files}
    slices = [case for case in cohort.cases if case.image in stacked]
    if any(mask not in headers for case in slices for mask in case.masks):
        cause = "the slices have masks of their own"
    elif sheet and lists_slices(sheet, slices, settings, ids):
        cause = "the sheet lists them one by one"
    else:
        scans = (name for series in found for name in series.files)
        cause = exports.why_slices(found, settings.series, folders.class_and_part(scans, labelled=not sheet))
    if cause:
        if any(series.has_depth for series in found):
            cohort.note("files", f"Each DICOM slice is an image of its own, since {cause}.")
        exports.take_pictures(cohort, found, headers, settings)
    else:
        exports.take_volumes(cohort, found, headers, settings)
        series = {case.image: case for case in cohort.cases if case.first_file in headers and not case.masks}
        homes = {name: posixpath.dirname(case.first_file) for name, case in series.items()}
        for name, masks in masks_of_series(homes, strays).items():
            series[name].scans[0].set_masks(masks)
        paired = {mask for case in series.values() for mask in case.masks}
        strays[:] = [name for name in strays if name not in paired]
    if not cohort.cases:
        kinds = kinds_counted(summary.about.kind for summary in headers.values())
        raise RadloomError(
            f"{cohort.root} holds no scan, only {kinds}. Give a folder that has the images too."
        )
    return ids


def _keep_named_outlines(cohort: Cohort, headers: dict[str, Summary], named: set[str], tags: Tags) -> None:
    """Where a sheet names every mask, no other outline has a say in which series are measured."""
    paths = {name: cohort.path_of(name) for name in outlines_among(headers)}
    cohort.keep([case for case in cohort.cases if case.image not in paths], "masks")
    for name, path in paths.items():
        if named.isdisjoint((path, *map(str, Path(path).parents))):
            del headers[name]
    headers |= outlines_among(summaries(cohort, sorted(named - set(paths.values())), tags))


def _report_strays(cohort: Cohort, strays: list[str]) -> None:
    root = cohort.root
    if strays:
        message = f"These are named like masks, but match no image: {some(strays, 3)}."
        if cohort.masked:
            cohort.note("files", message)
        else:
            cohort.problems.append(
                f"{message} Pair them in a sheet with a `mask` column, or ignore them with --set masks=none."
            )
    if not cohort.masked and root.name == "images" and (root.parent / "masks").is_dir():
        cohort.note(
            "files",
            f"The masks in {root.parent / 'masks'} are not used. To use them, give {root.parent} as the "
            "input.",
        )


def _from_sheet(
    path: Path, settings: CohortSettings, labelled: bool, output: Path | None, tags: Tags
) -> Cohort:
    if settings.labels:
        raise RadloomError(
            f"`labels` is for a folder of images, but {path} is already a sheet. Give only one."
        )
    cohort = read_rows(path, settings, ("image",), labelled)
    cohort.keep(merge_rows(cohort, cohort.cases, path), "rows_merged")
    if settings.masks == "auto" and not cohort.masked:
        _add_masks_beside(cohort)
    open_folders(cohort, settings, tags, output)
    folders.find_patient_folders(cohort.cases)
    return cohort


def _add_masks_beside(cohort: Cohort) -> None:
    masks = masks_beside(cohort.root, {case.image for case in cohort.cases})
    for case in cohort.cases:
        if masks and (beside := masks.get(files.stem(case.image))):
            case.scans = [Scan.of(case.image, beside)]
