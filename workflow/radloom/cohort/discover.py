"""From an input to a checked cohort. Every problem is reported together, before any work."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from radloom.cohort import labels
from radloom.cohort.layouts import read_layout
from radloom.cohort.patients import assign_patients, read_header_ids
from radloom.cohort.sample import Cohort
from radloom.cohort.settings import CohortSettings
from radloom.errors import RadloomError, count, some


def discover(
    source: Path,
    settings: CohortSettings,
    labelled: bool,
    output: Path | None = None,
    header_ids: Callable[[Cohort], Mapping[str, str]] = read_header_ids,
) -> Cohort:
    try:
        cohort = read_layout(source, settings, output, labelled)
    except PermissionError as error:
        raise RadloomError(f"{error.filename}: {error.strerror}.") from None
    labels.keep_classes(cohort, settings, labelled)
    _check_files(cohort, settings)
    return settle(cohort, settings, labelled, header_ids(cohort))


def settle(cohort: Cohort, settings: CohortSettings, labelled: bool, header_ids: Mapping[str, str]) -> Cohort:
    """The steps that images and feature tables share."""
    cohort.samples.sort(key=lambda sample: sample.image_id)
    if repeated := [name for name, times in Counter(s.image_id for s in cohort.samples).items() if times > 1]:
        cohort.problems.append(
            f"Each image needs an id of its own, but these are repeated: {some(repeated)}."
        )
    labels.unify_spelling(cohort, "site")
    labels.settle_split(cohort, labelled)
    assign_patients(cohort, settings.patient, header_ids, labelled)
    if labelled:
        labels.check_classes(cohort, settings)
    cohort.stop_on_problems()
    return cohort


def _check_files(cohort: Cohort, settings: CohortSettings) -> None:
    if settings.masks == "none":
        for sample in cohort.samples:
            sample.masks = []
    root = str(cohort.root)
    names = (name for sample in cohort.samples for name in (sample.image, *sample.masks))
    if missing := [name for name in names if not os.path.isfile(os.path.join(root, name))]:
        cohort.problems.append(f"{count(len(missing), 'file')} not found from {root}: {some(missing)}.")
    if cohort.masked:
        cohort.notes.append("Features are measured inside the masks.")
    elif settings.mask_label is not None and settings.masks != "none":
        cohort.problems.append("`mask_label` is set, but there are no masks. That of x.png is x_mask.png.")
    if cohort.masked and (bare := [sample.image for sample in cohort.samples if not sample.masks]):
        cohort.problems.append(
            f"Only some images have masks, which would give the label away. None for {some(bare, 5)}. "
            "Add them, or ignore all masks with --set masks=none."
        )
