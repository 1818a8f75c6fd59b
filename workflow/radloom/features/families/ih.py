"""IBSI's intensity histogram: statistics of the region's grey levels."""

import math

import numpy as np

from radloom.features.bins import DEFAULT_BINS
from radloom.features.family import NoOptions
from radloom.features.first_order import statistics
from radloom.features.ibsi import ibsi_family
from radloom.features.statistics import entropy
from radloom.features.voxels import Voxels

CODES = "X6K6 CH89 88K1 C3I7 WIFQ 1PR8 GPMT OZ0C 3NCY WR0O 5Z3W D2ZX WRZB 4RNL CWYJ SLWD"
FEATURES = {
    **statistics("ih", "the grey levels", CODES),
    "ih_mode": ("AMMC", "The most common level; of several, the nearest to the mean"),
    "ih_entropy": ("TLU2", "Entropy of the levels, in bits"),
    "ih_uniformity": ("BJ5W", "Uniformity: Σp², with p the share of each level"),
    "ih_max_grad": ("12CE", "The histogram's greatest gradient, in voxels per level"),
    "ih_max_grad_g": ("8E6O", "The level of the greatest gradient"),
    "ih_min_grad": ("VQB3", "The histogram's least gradient, in voxels per level"),
    "ih_min_grad_g": ("RHQZ", "The level of the least gradient"),
}


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    from radloom.features.compiled import summaries

    bins, (values, times) = voxels.bins or DEFAULT_BINS, voxels.distinct
    top = bins.top(voxels.span, voxels.scope.lowest)
    own = bins.discretise(values, voxels.span, voxels.scope.lowest).astype(np.intp)
    levels, counts = np.arange(1.0, top + 1), np.bincount(own, times, top + 1)[1:]
    found, shares = summaries.first_order(levels, counts), counts / len(voxels.values)
    modes = levels[counts == counts.max()]
    mode = modes[np.abs(modes - found[0]).argmin()]
    slopes = [math.nan] * 4
    if top > 1:
        gradient = np.concatenate(
            [counts[1:2] - counts[0], (counts[2:] - counts[:-2]) / 2, counts[-1:] - counts[-2]]
        )
        most, least = gradient.argmax(), gradient.argmin()
        slopes = [gradient[most], levels[most], gradient[least], levels[least]]
    return [*found, mode, float(entropy(shares)), float(shares @ shares), *slopes]


FAMILY = ibsi_family(FEATURES, compute, lambda _: "23 intensity histogram features", binned=True)
