"""From an input to a checked cohort. Every problem is reported together, before any work."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from radloom.cohort import labels
from radloom.cohort.case import Cohort
from radloom.cohort.identifiers import header_tag
from radloom.cohort.layouts import read_layout
from radloom.cohort.patients import assign_patients
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError
from radloom.wording import count, some


def discover(
    source: Path,
    settings: CohortSettings,
    labelled: bool,
    output: Path | None = None,
    read_tags: Callable[[Iterable[str]], Mapping[str, str]] | None = None,
) -> Cohort:
    """`read_tags` gives the `header_tag` of those paths that are files. A run answers it from a cache."""
    try:
        cohort = read_layout(source, settings, output, labelled)
    except PermissionError as error:
        raise RadloomError(f"{error.filename}: {error.strerror}.") from None
    labels.keep_classes(cohort, settings, labelled)
    if settings.masks == "none":
        for scan in cohort.scans():
            scan.regions = []
    paths = {name: cohort.path_of(name) for scan in cohort.scans() for name in scan.all_files}
    tags = (read_tags or _read_tags)(paths.values())
    _check_files(cohort, settings, missing=[name for name, path in paths.items() if path not in tags])
    return settle(cohort, settings, labelled, {name: tags.get(path, "") for name, path in paths.items()})


def _read_tags(paths: Iterable[str]) -> dict[str, str]:
    return {path: header_tag(path) for path in paths if os.path.isfile(path)}


def settle(cohort: Cohort, settings: CohortSettings, labelled: bool, header_ids: Mapping[str, str]) -> Cohort:
    """The steps that images and feature tables share."""
    cohort.cases.sort(key=lambda case: case.image_id)
    if repeated := [
        name for name, times in Counter(case.image_id for case in cohort.cases).items() if times > 1
    ]:
        cohort.problems.append(
            f"Each image needs an id of its own, but these are repeated: {some(repeated)}."
        )
    sites = labels.usual_spellings(case.site for case in cohort.cases)
    groups = labels.usual_spellings(case.ties.group for case in cohort.cases)
    for case in cohort.cases:
        case.site, case.ties.group = sites[case.site], groups[case.ties.group]
    labels.settle_split(cohort, labelled)
    assign_patients(cohort, settings.patient, header_ids, labelled)
    if labelled:
        labels.check_classes(cohort, settings)
    cohort.stop_on_problems()
    return cohort


def _check_files(cohort: Cohort, settings: CohortSettings, missing: list[str]) -> None:
    if missing:
        cohort.problems.append(
            f"{count(len(missing), 'file')} not found from {cohort.root}: {some(missing)}."
        )
    if cohort.masked:
        cohort.note("files", "Features are measured inside the masks.")
    elif settings.mask_label is not None and settings.masks != "none":
        cohort.problems.append("`mask_label` is set, but there are no masks. That of x.png is x_mask.png.")
    if cohort.masked and (bare := [scan.files[0] for scan in cohort.scans() if not scan.regions]):
        cohort.problems.append(
            f"Only some images have masks, which would give the label away. None for {some(bare, 5)}. "
            "Add them, or ignore all masks with --set masks=none."
        )
