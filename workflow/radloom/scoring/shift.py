"""How a new cohort's features differ from the training cohort's."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radloom.base import Array


class Shift(NamedTuple):
    feature: str
    training_mean: float
    new_mean: float
    standardised_difference: float  # of the means, in the root of the two cohorts' mean variance
    spread_ratio: float  # the new standard deviation over the training one


def shifts(columns: Sequence[str], training: Array, new: Array) -> list[Shift]:
    """The largest first. A feature that is constant in both, or empty in either, is left out."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        before, spread_before = np.nanmean(training, axis=0), np.nanstd(training, axis=0)
        after, spread_after = np.nanmean(new, axis=0), np.nanstd(new, axis=0)
        difference = (after - before) / np.sqrt((spread_before**2 + spread_after**2) / 2)
        ratio = spread_after / spread_before
    varies = np.maximum(spread_before, spread_after) + np.abs(after - before) > 1e-12 * np.abs(before)
    found = zip(columns, *(each.tolist() for each in (before, after, difference, ratio)), varies, strict=True)
    return sorted(
        (Shift(*cells) for *cells, kept in found if kept), key=lambda each: -abs(each.standardised_difference)
    )
