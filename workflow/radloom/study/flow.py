"""From the files found to the cases analysed, in stages whose numbers add up."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radloom.cohort.tally import Reason, Source, Tally
from radloom.learning.splits import TRAIN_ONLY, UNUSED
from radloom.study.study import Study

FOUND: dict[Source, str] = {
    "folder": "Files found",
    "sheet": "Rows in the sheet",
    "table": "Rows in the table",
}
# Each stage, with the reasons for which it is smaller than the one before.
STAGES: dict[str, dict[Reason, str]] = {
    "Images": {
        "no_image_type": "Of no known image type",
        "masks": "Masks and outlines",
        "other_dicom": "DICOM files that are part of no scan",
        "pictures_beside": "Pictures beside the DICOM series",
        "slices_joined": "Further slices, joined into their series",
        "blank_rows": "Rows that name no image",
        "rows_merged": "Rows merged with another of their image",
    },
    "Images selected": {
        "series_unmatched": "Series of another kind",
        "series_not_outlined": "Series that no outline was drawn on",
        "fold_copies": "Copies in other fold folders",
    },
    "Cases": {
        "lesions": "Further cases in one image",
        "scans_joined": "Further scans, joined into their case",
    },
    "Eligible cases": {"no_label": "No label", "other_classes": "Of other classes"},
    "Cases with features": {"bad": "Unusable image or mask", "empty_masks": "Empty mask"},
    "Cases in the split": {"tied_to_test": "Left out of training: tied to a test case"},
}


class Stage(NamedTuple):
    name: str
    size: int
    changes: dict[str, int]  # since the stage before, by reason. Most are negative


class Arm(NamedTuple):
    """Some of the cases that were analysed."""

    name: str
    classes: dict[str, int]

    @property
    def size(self) -> int:
        return sum(self.classes.values())


@dataclass
class Flow:
    stages: list[Stage]  # the last is as large as `analysed`
    analysed: Arm
    arms: list[Arm]  # the training and test parts of a user's split


def flow_of(study: Study) -> Flow:
    tally = deepcopy(study.table_findings.tally or study.job.plan.tally)
    for reason, size in study.table_findings.skipped.items():
        tally.subtract(reason, size)

    def arm(name: str, members: Sequence[bool]) -> Arm:
        sizes = Counter(case.label for case, inside in zip(study.cases, members, strict=True) if inside)
        return Arm(name, {label: sizes[label] for label in study.labels.classes})

    used, arms = np.ones(len(study.cases), bool), []
    if study.design.scheme == "holdout":
        assigned = study.design.assignment[0]
        used = assigned != UNUSED
        tally.subtract("tied_to_test", int(np.sum(~used)))
        arms = [arm("Training", assigned == TRAIN_ONLY), arm("Test", assigned > TRAIN_ONLY)]
    return Flow(stages_of(tally), arm("Cases analysed", used.tolist()), arms)


def stages_of(tally: Tally) -> list[Stage]:
    """A stage at which nothing changed is left out."""
    stages = [Stage(FOUND[tally.source], tally.found, {})]
    for name, reasons in STAGES.items():
        if changes := {
            text: -tally.fewer[reason] for reason, text in reasons.items() if reason in tally.fewer
        }:
            stages.append(Stage(name, stages[-1].size + sum(changes.values()), changes))
    return stages
