"""The difference between the tissue and its mirror image, left to right about its centre."""

import numpy as np

from radloom.base import Array
from radloom.features.family import Family, NoOptions, View
from radloom.features.frames import dilate, erode
from radloom.features.statistics import tail_columns, tails
from radloom.features.tissue import SCALES, find_tissue, log_level

TOLERANT_SCALES = (1, 2, 3)
TOLERANCE = 7  # anatomy is never quite symmetric, so a match anywhere in a square this wide counts
UPPER, TOP = (50, 90, 99, 99.9), (90, 99, 99.9)
PEAK = {
    "symmetry_peak_intensity": "ln(0.1 + the intensity) where the tissue most exceeds its mirror, at σ = 3",
    "symmetry_peak_depth": "That place's depth in the tissue, as a share of the greatest",
    "symmetry_peak_offset": "Its distance from the axis, as a share of the frame's width",
}


def compute(view: View, _: NoOptions) -> dict[str, float]:
    tissue = view.shared(find_tissue)
    width = tissue.core.shape[1]
    axis = float(np.average(np.arange(width), weights=tissue.core.sum(axis=0)))
    opposite = round(2 * axis) - np.arange(width)

    def mirror(values: Array) -> Array:
        return values.take(opposite, axis=1, mode="clip")

    paired = tissue.core & mirror(tissue.core) & (opposite >= 0) & (opposite < width)
    paired = paired if paired.any() else tissue.core
    size = tissue.pixels(TOLERANCE) | 1
    features: dict[str, float] = {}
    for scale, smooth in tissue.smoothed.items():
        own, other = smooth[paired], mirror(smooth)[paired]
        features |= tails(f"symmetry_s{scale}", np.log(np.float32(0.01) + np.abs(own - other)), UPPER)
        if scale in TOLERANT_SCALES:
            nearby = mirror(np.where(tissue.core, smooth, 1))
            above = own - dilate(nearby, size)[paired]
            below = erode(nearby, size)[paired] - own
            for side, excess in (("brighter", above), ("darker", below)):
                features |= tails(f"symmetry_{side}_s{scale}", np.log(np.float32(0.02) + excess.clip(0)), TOP)
            features[f"symmetry_correlation_s{scale}"] = float(
                1 - np.var(own - other) / (2 * own.var() + 1e-6)
            )

    smooth = tissue.smoothed[3]
    peak = np.unravel_index(np.where(paired, smooth - mirror(smooth), -np.inf).argmax(), smooth.shape)
    values = log_level(smooth[peak]), tissue.depth[peak], abs(peak[1] - axis) / width
    return features | dict(zip(PEAK, map(float, values), strict=True))


def columns(_: NoOptions) -> dict[str, str]:
    described: dict[str, str] = {}
    for scale, sigma in SCALES.items():
        described |= tail_columns(f"symmetry_s{scale}", f"ln(0.01 + |tissue - mirror|) at σ = {sigma}", UPPER)
        if scale in TOLERANT_SCALES:
            for side in ("brighter", "darker"):
                subject = (
                    f"ln(0.02 + how much {side} the tissue is than all of its mirror nearby) at σ = {sigma}"
                )
                described |= tail_columns(f"symmetry_{side}_s{scale}", subject, TOP)
            described[f"symmetry_correlation_s{scale}"] = (
                f"Correlation of the tissue with its mirror at σ = {sigma}"
            )
    return described | PEAK


FAMILY = Family(
    NoOptions,
    compute,
    columns,
    lambda _: "percentiles and moments of the difference between the tissue and its mirror image",
    suits="whole images",
)
