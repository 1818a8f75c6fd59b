"""The tails of multi-scale maps inside the tissue.

A lesion is a small part of an image. A mean over the whole image hides it; the highest and lowest
percentiles of a map that answers to it do not. Values are relative to the tissue's median.
"""

import itertools

import numpy as np

from radloom.features.families import gabor
from radloom.features.family import Family, NoOptions, View, select
from radloom.features.frames import dilate, erode
from radloom.features.statistics import tail_columns, tails
from radloom.features.tissue import SCALES, find_tissue, log_level

PLATEAUS = (3, 7, 13)  # widths of a square
HIGH, LOW = (50, 90, 99, 99.9), (0.1, 1, 10, 50)
INTENSITY_SCALES, EDGE_SCALES = (2, 4), (1, 2, 3)
GABOR_SCALES = range(1, 6)


def compute(view: View, _: NoOptions) -> dict[str, float]:
    tissue = view.shared(find_tissue)
    core = tissue.core
    features: dict[str, float] = {}
    smooth = {scale: tissue.smoothed[scale][core] for scale in SCALES}
    for scale in INTENSITY_SCALES:
        features |= tails(f"local_intensity_s{scale}", log_level(smooth[scale]))
    for fine, coarse in itertools.pairwise(SCALES):
        features |= tails(f"local_blob_s{fine}", np.arcsinh(10 * (smooth[fine] - smooth[coarse])))
    for scale in EDGE_SCALES:
        features |= tails(f"local_edge_s{scale}", np.log(tissue.slope(scale)[core] + np.float32(0.003)))

    finest = np.where(core, tissue.smoothed[1], 0)
    for width in PLATEAUS:
        size = tissue.pixels(width)
        features |= tails(f"local_bright_w{width}", log_level(erode(finest, size)[core]), HIGH)
        features |= tails(f"local_dark_w{width}", log_level(dilate(finest, size)[core]), LOW)

    pooled = view.shared(gabor.respond).pooled
    for scale in GABOR_SCALES:
        points, mean = pooled[min(scale, len(pooled))]
        inside = tissue.core_at(points) if view.mask is None else view.mask[points]
        values = select(mean, inside if inside.any() else None)
        features |= tails(
            f"local_gabor_s{scale}", np.log(values / np.float32(tissue.level / view.gain) + np.float32(1e-4))
        )
    return features


def columns(_: NoOptions) -> dict[str, str]:
    described: dict[str, str] = {}
    for scale in INTENSITY_SCALES:
        described |= tail_columns(
            f"local_intensity_s{scale}", f"ln(0.1 + the tissue smoothed at σ = {SCALES[scale]})"
        )
    for fine, coarse in itertools.pairwise(SCALES):
        subject = f"asinh(10 × the difference between smoothing at σ = {SCALES[fine]} and {SCALES[coarse]})"
        described |= tail_columns(f"local_blob_s{fine}", subject)
    for scale in EDGE_SCALES:
        subject = f"ln(0.003 + σ × the gradient magnitude at σ = {SCALES[scale]})"
        described |= tail_columns(f"local_edge_s{scale}", subject)
    for width in PLATEAUS:
        square = f"a {width} × {width} square"
        described |= tail_columns(f"local_bright_w{width}", f"ln(0.1 + the minimum over {square})", HIGH)
        described |= tail_columns(f"local_dark_w{width}", f"ln(0.1 + the maximum over {square})", LOW)
    for scale in GABOR_SCALES:
        subject = f"ln(0.0001 + the Gabor magnitude at scale {scale}, averaged over orientations)"
        described |= tail_columns(f"local_gabor_s{scale}", subject)
    return described


FAMILY = Family(
    NoOptions,
    compute,
    columns,
    lambda _: (
        "percentiles and moments of multi-scale intensity, blob, edge, "
        "plateau and Gabor maps within the tissue"
    ),
    borrows=("gabor",),
)
