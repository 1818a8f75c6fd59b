"""IBSI's intensity-volume histogram: the share of the region that reaches each intensity."""

import math

import numpy as np
from pydantic import Field

from radloom.base import Array, Section
from radloom.features.bins import Bins
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

FEATURES = {
    "ivh_v10": ("BC2M", "Share of the volume at or above 10% of the intensity range"),
    "ivh_v90": ("BC2M", "Share of the volume at or above 90% of the intensity range"),
    "ivh_i10": ("GBPN", "The least intensity that at most 10% of the volume reaches"),
    "ivh_i90": ("GBPN", "The least intensity that at most 90% of the volume reaches"),
    "ivh_diff_v10_v90": ("DDTU", "ivh_v10 - ivh_v90"),
    "ivh_diff_i10_i90": ("CNV2", "ivh_i10 - ivh_i90"),
}
ROUNDING = 1e-9


class IvhOptions(Section):
    bins: Bins | None = Field(
        None, description="Of the intensity-volume histogram, as `features.bins`. By default it is not binned"
    )


def compute(voxels: Voxels, options: IvhOptions) -> list[float]:
    intensities, low, high, step = _intensities(voxels, options.bins)
    total = len(voxels.values)
    below = np.concatenate([[0], voxels.distinct[1].cumsum()])  # voxels before each distinct value
    limits = [low + (share - ROUNDING) * (high - low) for share in (0.1, 0.9)]
    v10, v90 = (
        (1 - below[intensities.searchsorted(limits)] / total).tolist() if high > low else [math.nan] * 2
    )
    # The last value that too many voxels reach. One step above it, few enough do.
    last = below.searchsorted([(0.9 - ROUNDING) * total, (0.1 - ROUNDING) * total]) - 1
    i10, i90 = (min(value + step, high) for value in intensities[last].tolist())
    return [v10, v90, i10, i90, v10 - v90, i10 - i90]


def _intensities(voxels: Voxels, bins: Bins | None) -> tuple[Array, float, float, float]:
    """What each distinct value becomes; the lowest and highest possible; and the step between two."""
    values, scope = voxels.distinct[0], voxels.scope
    low = voxels.span[0] if scope.lowest is None else scope.lowest
    high = voxels.span[1] if scope.highest is None else scope.highest
    if not bins:
        return values, low, high, float((values == np.rint(values)).all())
    levels = bins.discretise(values, voxels.span, scope.lowest)
    if bins.count:
        return levels, 1, bins.count, 1
    assert bins.width
    top = max(math.ceil((high - low) / bins.width - ROUNDING), 1)
    centres = low + (np.minimum(levels, top) - 0.5) * bins.width
    return centres, low + bins.width / 2, low + (top - 0.5) * bins.width, bins.width


def method(options: IvhOptions) -> str:
    bins = options.bins
    how = "not binned" if not bins else f"{bins.count:,} bins" if bins.count else f"bins {bins.width:g} wide"
    return f"6 intensity-volume histogram features ({how})"


FAMILY = ibsi_family(FEATURES, compute, method, IvhOptions)
