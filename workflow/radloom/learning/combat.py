"""ComBat: takes each site's shift and scale out of each feature, by parametric empirical Bayes.

Johnson, Li and Rabinovic, Biostatistics 2007;8:118-127. It is not told the labels. If it were, then where
the classes are uneven over the sites it would write the site back into features that are only noise.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from radloom.base import Array

FEWEST_CASES = 3  # of a site, for it to be corrected
ROUNDS, TOLERANCE = 200, 1e-6
ROUNDING = 1e-12  # a spread below this share of a feature's size is none


@dataclass
class ComBat:
    """A feature becomes `value × scale + shift`. A case of any other site is left as it is."""

    sites: list[str]
    scales: Array  # (sites, features)
    shifts: Array

    def __call__(self, features: Array, sites: Array) -> Array:
        corrected = features.copy()
        for site, scale, shift in zip(self.sites, self.scales, self.shifts, strict=True):
            corrected[sites == site] = features[sites == site] * scale + shift
        return corrected


def corrected_sites(sites: Array) -> list[str]:
    return sorted(name for name, size in Counter(sites.tolist()).items() if name and size >= FEWEST_CASES)


def fit_combat(features: Array, sites: Array) -> ComBat:
    """`features` may have gaps. `sites` is text, and empty where unknown."""
    names = corrected_sites(sites)
    scales, shifts = np.ones((len(names), features.shape[1])), np.zeros((len(names), features.shape[1]))
    if len(names) < 2:
        return ComBat(names, scales, shifts)
    sizes, means, squares = np.stack([_moments(features[sites == name]) for name in names], axis=1)
    cases = sizes.sum(axis=0).clip(1)
    centre, spread = (sizes * means).sum(axis=0) / cases, np.sqrt(squares.sum(axis=0) / cases)
    varies = spread > ROUNDING * np.abs(means).max(axis=0)
    for at in range(len(names)):
        shifts[at] = np.where(sizes[at] > 0, centre - means[at], 0)  # all there is to do for a constant
        if (usable := varies & (sizes[at] > 1)).any():
            size, unit = sizes[at, usable], spread[usable]
            offset = (means[at, usable] - centre[usable]) / unit
            offset, variance = _shrink(offset, squares[at, usable] / (size - 1) / unit**2, size)
            scales[at, usable] = scale = 1 / np.sqrt(np.where(variance > ROUNDING, variance, 1))
            shifts[at, usable] = centre[usable] - (centre[usable] + offset * unit) * scale
    return ComBat(names, scales, shifts)


def _moments(features: Array) -> Array:
    """Each column's number of values, mean, and sum of squared deviations."""
    sizes = np.sum(~np.isnan(features), axis=0)
    means = np.nansum(features, axis=0) / sizes.clip(1)
    return np.array([sizes, means, np.nansum((features - means) ** 2, axis=0)])


def _shrink(offsets: Array, variances: Array, sizes: Array) -> tuple[Array, Array]:
    """One site's standardised offsets and variances, each drawn towards those of its other features."""
    if len(offsets) < 2 or variances.var() < ROUNDING:
        return offsets, variances
    usual, scatter = offsets.mean(), offsets.var(ddof=1)
    shape = 2 + variances.mean() ** 2 / variances.var(ddof=1)  # of the inverse gamma prior
    rate = variances.mean() * (shape - 1)
    shrunk = variances
    for _ in range(ROUNDS):
        trust = scatter * sizes / (scatter * sizes + shrunk + ROUNDING)
        drawn = usual + trust * (offsets - usual)
        squares = (sizes - 1) * variances + sizes * (offsets - drawn) ** 2
        before, shrunk = shrunk, (squares / 2 + rate) / (sizes / 2 + shape - 1)
        if np.allclose(before, shrunk, rtol=TOLERANCE, atol=0):
            break
    return drawn, shrunk
