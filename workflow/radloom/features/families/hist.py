"""First-order statistics of the region's values."""

from radloom.features.family import Family, NoOptions, View, select
from radloom.features.statistics import entropy, histogram, moments, to_levels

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


def compute(view: View, _: NoOptions) -> dict[str, float]:
    grey = view.values if view.span is None else select(view.grey[view.box], view.inside)
    shares = histogram(to_levels(grey, 256)) / len(view.values)
    of_shares = moments(shares, flat=1e-15)
    values = (
        *moments(view.values),
        float(shares @ shares),
        float(entropy(shares)),
        of_shares[1],
        of_shares[3],
    )
    return dict(zip(COLUMNS, values, strict=True))


FAMILY = Family(NoOptions, compute, lambda _: COLUMNS, lambda _: "first-order histogram statistics")
