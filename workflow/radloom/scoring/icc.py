"""The intraclass correlation."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from radloom.base import Array


class Agreement(NamedTuple):
    """Each has a value per feature."""

    icc: Array
    low: Array  # these two bound its 95% interval
    high: Array
    cases: Array


def icc(means: Array, variances: Array, times: int) -> Agreement:
    """ICC(1,1) of Shrout and Fleiss (1979): one-way, absolute agreement, for a single measurement.

    The arrays are (cases, features), with the mean and the unbiased variance of a case's `times`
    measurements. A case is left out where they are NaN. The result is NaN for a feature that never varies,
    or that fewer than two cases have.
    """
    known = np.isfinite(means) & np.isfinite(variances)
    cases = known.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = np.sum(means, axis=0, where=known) / cases
        between = times * np.sum((means - centre) ** 2, axis=0, where=known) / (cases - 1)
        within = np.sum(variances, axis=0, where=known) / cases
        # What is left of a constant after rounding is no variation.
        varies = (cases > 1) & (np.sqrt(between + within) > 1e-12 * np.abs(centre))
        ratio = np.where(varies, between / within, np.nan)
        freedom = cases - 1, cases * (times - 1)
        ratios = ratio, ratio / fdtri(*freedom, 0.975), ratio * fdtri(*freedom[::-1], 0.975)
        value, low, high = (1 - times / (each + times - 1) for each in ratios)
    return Agreement(value, low, high, cases)
