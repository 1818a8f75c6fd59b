"""First-order statistics of the region's values."""

from radloom.base import Array
from radloom.features.family import Family, NoOptions, View, select, to_grey_levels
from radloom.features.statistics import FLAT, entropy, histogram, moments, to_levels
from radloom.features.voxels import Voxels

COLUMNS = {
    "hist_mean": "Mean value",
    "hist_variance": "Variance of the values",
    "hist_skewness": "Skewness of the values",
    "hist_kurtosis": "Excess kurtosis of the values",
    "hist_energy": "Σp², with p the share of pixels at each of 256 levels",
    "hist_entropy": "Entropy of the 256 shares p, in bits",
    "hist_count_variance": "Variance of the 256 shares p, taken as a sample",
    "hist_count_kurtosis": "Excess kurtosis of the 256 shares p, taken as a sample",
}
CODES = {"hist_mean": "Q4LE", "hist_variance": "ECT3", "hist_skewness": "KE2A", "hist_kurtosis": "IPH6"}


def compute(view: View, _: NoOptions) -> dict[str, float]:
    grey = view.values if view.span is None else select(view.grey[view.box], view.inside)
    return _describe(view.values, grey)


def pooled(voxels: Voxels, _: NoOptions) -> dict[str, float]:
    values = voxels.values
    grey = to_grey_levels(values, *voxels.span) if voxels.image.is_physical else values
    return _describe(values, grey, voxels.flat)


def _describe(own: Array, grey: Array, flat: float = FLAT) -> dict[str, float]:
    shares = histogram(to_levels(grey, 256)) / len(own)
    of_shares = moments(shares, flat=1e-15)
    values = (
        *moments(own, flat),
        float(shares @ shares),
        float(entropy(shares)),
        of_shares[1],
        of_shares[3],
    )
    return dict(zip(COLUMNS, values, strict=True))


FAMILY = Family(
    NoOptions,
    compute,
    lambda _: COLUMNS,
    lambda _: "first-order histogram statistics",
    pooled=pooled,
    codes=lambda _: CODES,
)
