"""How little each feature changes with the mask, and which features are stable enough to keep."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from radloom.base import Array
from radloom.cache import tile_files
from radloom.cache.shards import AddressedCases
from radloom.cohort.case import Case
from radloom.cohort.groups import assign_groups
from radloom.errors import RadloomError
from radloom.images.perturbation import KINDS
from radloom.learning.splits import apart_from
from radloom.notes import Note
from radloom.results.job import Job
from radloom.scoring.icc import icc
from radloom.spreadsheet import to_csv
from radloom.study.findings import FeatureStability, StabilityFindings
from radloom.wording import count

GOOD = 0.75  # the ICC from which reliability is commonly called good


def measure_stability(
    job: Job, cohort: AddressedCases, values: Mapping[str, Array], columns: list[str]
) -> StabilityFindings:
    """`cohort` has the table's cases with their measured parts, and `values` each part's, by its key."""
    rows = _training_rows([case for case, _ in cohort], job.settings.evaluation.scheme)
    index, width = tile_files.read_indexes(job.inputs["perturbed"]), job.plan.columns
    means, variances = np.full((2, len(rows), len(columns)), np.nan)
    for at, row in enumerate(rows):
        for address in cohort[row][1]:
            start = width * job.plan.parts.index(address.part)
            own = slice(start, start + width)
            path = tile_files.checked(job.root, address.perturbed_path(job.plan.perturbed_key), index)
            measured = np.vstack([values[address.features_key], np.load(path)])
            means[at, own], variances[at, own] = measured.mean(axis=0), measured.var(axis=0, ddof=1)
    least, agreement = job.settings.stability.min_icc, icc(means, variances, 1 + len(KINDS))
    features = [
        FeatureStability(name, value, low, high, cases, kept=least is None or value >= least)
        for name, value, low, high, cases in zip(columns, *(each.tolist() for each in agreement), strict=True)
    ]
    _check(features, least)
    return StabilityFindings(features, len(rows), training_only=len(rows) < len(cohort))


def _training_rows(cases: Sequence[Case], scheme: str) -> list[int]:
    """All, except under the user's split. A case that is tied to a test case is no training case."""
    groups = np.unique(assign_groups(cases), return_inverse=True)[1]
    test = np.array([scheme == "auto" and case.split == "test" for case in cases])
    rows = np.flatnonzero(apart_from(test, groups)).tolist()
    if len(rows) < 2:
        raise RadloomError(
            "An ICC needs two or more cases outside any test part. Add some, or drop `stability`."
        )
    return list(rows)


def _check(features: list[FeatureStability], least: float | None) -> None:
    if not any(feature.kept for feature in features):
        defined = [feature.icc for feature in features if not math.isnan(feature.icc)]
        best = f"The highest is {max(defined):.3f}." if defined else "None varies between the cases."
        raise RadloomError(f"No feature has an ICC of {least:g}. {best} Lower stability.min_icc.")


def note_stability(found: StabilityFindings, least: float | None) -> Note:
    bar = GOOD if least is None else least
    stable = sum(feature.icc >= bar for feature in found.features)
    text = (
        f"Under small changes of the masks, {stable:,} of {count(len(found.features), 'feature')} "
        f"have an ICC of {bar:g} or more."
    )
    return Note("columns", f"{text} {'All are kept' if least is None else 'Classifiers see only those'}.")


def stability_csv(found: StabilityFindings) -> bytes:
    return to_csv(("feature", "icc", "icc_low", "icc_high", "cases", "kept"), found.features)
