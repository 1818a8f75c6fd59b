"""A paper's first table: the covariates by class."""

from collections.abc import Sequence

import numpy as np
import scipy

from radloom.base import Array
from radloom.cohort.case import Case
from radloom.cohort.covariates import Covariate
from radloom.learning.dataset import Labels
from radloom.learning.patients import patient_names
from radloom.spreadsheet import Row

SMALL_CELL = 5  # expected cases, below which the chi-squared test is not to be trusted
DRAWS = 9999
FEW_VALUES = 6  # a number with no more than these, such as a stage, is also counted by value


def characteristics(covariates: Sequence[Covariate], cases: Sequence[Case], labels: Labels) -> list[Row]:
    """A patient counts once in each class that they have, by their first case."""
    first = first_of_each(patient_names(cases), labels.y)
    y = labels.y[first]
    sides = {"all": y >= 0} | {f"class {name}": y == at for at, name in enumerate(labels.classes)}

    def row(covariate: str, level: str, cells: Sequence[str], p: float | None = None) -> Row:
        return {"covariate": covariate, "level": level, **dict(zip(sides, cells, strict=True)), "p": p}

    def counted(among: Array) -> list[str]:
        return [
            f"{np.sum(among & side):,} ({among[side].mean():.0%})" if side.any() else ""
            for side in sides.values()
        ]

    rows = [row("n", "", [f"{side.sum():,}" for side in sides.values()])]
    for covariate in covariates:
        values = covariate.values([cases[at] for at in first])
        known = ~np.isnan(values)
        if not covariate.levels:
            summaries = [_quartiles(values[known & side]) for side in sides.values()]
            rows.append(
                row(covariate.name, "median (quartiles)", summaries, _of_numbers(values[known], y[known]))
            )
        for at, level in enumerate(covariate.levels):
            p = None if at else association(values[known], y[known])
            rows.append(row(covariate.name, level, counted(values == at), p))
        if not covariate.levels and 1 < len(levels := np.unique(values[known])) <= FEW_VALUES:
            rows += [row(covariate.name, f"{level:g}", counted(values == level)) for level in levels]
        if not known.all():
            rows.append(row(covariate.name, "missing", counted(~known)))
    return rows


def first_of_each(patients: Array, y: Array) -> Array:
    """In order, the first row that each patient has in each class."""
    numbers = np.unique(patients, return_inverse=True)[1]
    return np.sort(np.unique(np.column_stack([numbers, y]), axis=0, return_index=True)[1])


def _quartiles(values: Array) -> str:
    if not len(values):
        return ""
    low, median, high = (
        f"{each:{'.3g' if abs(each) < 100 else '.0f'}}" for each in np.percentile(values, [25, 50, 75])
    )
    return f"{median} ({low} to {high})"


def _of_numbers(values: Array, y: Array) -> float | None:
    """The Kruskal-Wallis test."""
    samples = [values[y == at] for at in np.unique(y)]
    return float(scipy.stats.kruskal(*samples).pvalue) if len(samples) > 1 and np.ptp(values) else None


def association(values: Array, y: Array) -> float | None:
    """The p of the chi-squared test. With small cells, it comes from random tables with the same margins."""
    table = scipy.stats.contingency.crosstab(values, y).count
    if min(table.shape) < 2:
        return None
    small = scipy.stats.contingency.expected_freq(table).min() < SMALL_CELL
    method = scipy.stats.MonteCarloMethod(DRAWS, rng=np.random.default_rng(0)) if small else None
    return float(scipy.stats.chi2_contingency(table, correction=False, method=method).pvalue)
