"""From an input to a checked cohort. Every problem is reported together, before any work."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from radloom.cohort import labels
from radloom.cohort.bundles import add_data_files
from radloom.cohort.case import Cohort, warn_about
from radloom.cohort.covariates import describe_covariates, find_covariates
from radloom.cohort.given_split import settle_split
from radloom.cohort.headers import FreshTags, Tags
from radloom.cohort.identifiers import summary_in
from radloom.cohort.layouts import read_layout
from radloom.cohort.marks import attach_marks
from radloom.cohort.mask_files import HOW_TO_GIVE_MASKS
from radloom.cohort.patients import assign_patients
from radloom.cohort.scans import check_named, join_scans
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.wording import count, some


def discover(
    source: Path,
    settings: CohortSettings,
    labelled: bool,
    output: Path | None = None,
    tags: Tags | None = None,
    marked: bool = False,
    scans: Sequence[str] = (),
) -> Cohort:
    """`marked` is whether marks are wanted. `scans` are those of a model that is to score the cases."""
    tags = tags or FreshTags()
    try:
        cohort = read_layout(source, settings, output, labelled, tags)
        join_scans(cohort, settings, tags, scans)
        attach_marks(cohort, source, settings, marked)
        labels.keep_classes(cohort, settings, labelled)
        check_named(cohort)
        if not scans:  # `classes` may have left out every case that has one of them
            present = {scan.name for scan in cohort.scans()}
            cohort.scan_names = [name for name in cohort.scan_names if name in present]
        if settings.masks == "none":
            for scan in cohort.scans():
                scan.regions = []
        add_data_files(cohort)
        paths = {name: cohort.path_of(name) for scan in cohort.scans() for name in scan.all_files}
        paths |= {name: cohort.path_of(name) for case in cohort.cases for name in case.mark_masks}
        found = tags.tags(paths.values())
    except PermissionError as error:
        raise RadloomError(f"{error.filename}: {error.strerror}.") from None
    _check_files(cohort, settings, missing=[name for name, path in paths.items() if path not in found])
    first_tags = {scan.first_file: found.get(paths.get(scan.first_file, ""), "") for scan in cohort.scans()}
    _note_scans(cohort)
    _note_pet(cohort, first_tags)
    _note_short_series(cohort, first_tags)
    return settle(cohort, settings, labelled, first_tags)


def _note_scans(cohort: Cohort) -> None:
    if cohort.scan_names:
        sizes = Counter(scan.name for scan in cohort.scans())
        scans = some((f"{name} ({sizes[name]:,})" for name in cohort.scan_names), 20)
        cohort.note("scans", f"{count(len(cohort.cases), 'case')} with the scans {scans}.")


def _note_pet(cohort: Cohort, tags: Mapping[str, str]) -> None:
    by_cause = defaultdict(list)
    for case in cohort.cases:
        for scan in case.scans:
            if (summary := summary_in(tags.get(scan.first_file, ""))) and summary.about.no_suv:
                by_cause[summary.about.no_suv].append(case)
    for cause, cases in by_cause.items():
        cohort.notes += warn_about(
            cases, "images", f"PET that stays in its own units, not SUV, since {cause}"
        )


def _note_short_series(cohort: Cohort, tags: Mapping[str, str]) -> None:
    """Slices that are missing from an end leave no gap. A series may also be cut short on purpose."""
    short = []
    for scan in cohort.scans():
        files, summary = len(scan.files_of(scan.files[0])), summary_in(tags.get(scan.first_file, ""))
        if summary and 1 < files < summary.about.stated_slices:
            short.append(f"{scan.files[0]} ({files:,} of {summary.about.stated_slices:,})")
    if short:
        cohort.note(
            "files",
            f"Slices may be missing from {len(short):,} series, whose headers count more than there are: "
            f"{some(short, 3)}. Unless they were left out on purpose, export the whole series again.",
            "warning",
        )


def settle(cohort: Cohort, settings: CohortSettings, labelled: bool, header_ids: Mapping[str, str]) -> Cohort:
    """The steps that images and feature tables share."""
    cohort.cases.sort(key=lambda case: case.image_id)
    uses = Counter(case.image_id for case in cohort.cases)
    if repeated := [name for name, times in uses.items() if times > 1]:
        cohort.problems.append(
            f"Each image needs an id of its own, but these are repeated: {some(repeated)}."
        )
    sites = labels.usual_spellings(case.site for case in cohort.cases)
    groups = labels.usual_spellings(case.ties.group for case in cohort.cases)
    for case in cohort.cases:
        case.site, case.ties.group = sites[case.site], groups[case.ties.group]
    settle_split(cohort, labelled)
    assign_patients(cohort, settings.patient, header_ids, labelled)
    find_covariates(cohort, settings.covariates)
    if labelled:
        labels.check_classes(cohort, settings)
    cohort.stop_on_problems()
    if labelled and settings.covariates:
        _note_covariates(cohort, settings.covariates)
    return cohort


def _note_covariates(cohort: Cohort, names: list[str]) -> None:
    described = describe_covariates(names, [case for case in cohort.cases if not case.teaches])
    kinds = (
        f"{each.name} ({count(len(each.levels), 'level') if each.levels else 'a number'})"
        for each in described
    )
    cohort.note("columns", f"Covariates: {some(kinds, 20)}.")


def _check_files(cohort: Cohort, settings: CohortSettings, missing: list[str]) -> None:
    if folders := [name for name in missing if Path(cohort.path_of(name)).is_dir()]:
        cohort.problems.append(
            f"Neither an image file nor the folder of a DICOM series: {some(folders)}. Name the image's own "
            "file."
        )
    if missing := [name for name in missing if name not in folders]:
        cohort.problems.append(
            f"{count(len(missing), 'file')} not found: {some(missing)}. Relative paths start from "
            f"{cohort.absolute_root}."
        )
    if cohort.masked:
        cohort.note("files", "Features are measured inside the masks.")
    elif (
        settings.mask_label is not None
        and settings.masks != "none"
        and not any(case.mark_masks for case in cohort.cases)
    ):
        cohort.problems.append(
            f"`mask_label` is set, but there are no masks. {HOW_TO_GIVE_MASKS} "
            "A DICOM series takes the RTSTRUCT or SEG that refers to it."
        )
    if cohort.masked and (bare := [scan.files[0] for scan in cohort.scans() if not scan.regions]):
        cohort.problems.append(
            "Only some images have masks, which would give the label away. There is none for "
            f"{some(bare, 5)}. Add them, ignore all masks with --set masks=none, or use them only to teach "
            "the finder with --set marks=masks."
        )
