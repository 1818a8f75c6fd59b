"""The statistics that IBSI takes both of a region's values and of its grey levels."""

from radloom.features.ibsi import Features

STATISTICS = {
    "mean": "Mean",
    "var": "Variance",
    "skew": "Skewness",
    "kurt": "Excess kurtosis",
    "median": "Median",
    "min": "Minimum",
    "p10": "10th percentile",
    "p90": "90th percentile",
    "max": "Maximum",
    "iqr": "Interquartile range",
    "range": "Range",
    "mad": "Mean absolute deviation",
    "rmad": "Robust mean absolute deviation, between the 10th and 90th percentiles,",
    "medad": "Median absolute deviation: the mean distance from the median",
    "cov": "Coefficient of variation",
    "qcod": "Quartile coefficient of dispersion",
}


def statistics(family: str, subject: str, codes: str) -> Features:
    """`codes` are IBSI's, in the order above."""
    return {
        f"{family}_{name}": (code, f"{text} of {subject}")
        for (name, text), code in zip(STATISTICS.items(), codes.split(), strict=True)
    }
