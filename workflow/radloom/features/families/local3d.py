"""The tails of multi-scale maps inside a region of a volume: the 3D form of `local`.

Values are in deviations from the region's mean, and the smoothing sees only the region.
"""

import itertools

import numpy as np
import scipy

from radloom.features.family import Family, NoOptions
from radloom.features.statistics import tail_columns, tails
from radloom.features.voxels import Voxels

SCALES = {1: 0.7, 2: 1.5, 3: 3, 4: 6}  # Gaussian σ, in working voxels
PERCENTILES = (1, 10, 50, 90, 99)


def pooled(voxels: Voxels, _: NoOptions) -> dict[str, float]:
    inside, own = voxels.inside, voxels.values.astype(np.float64)
    pair = np.zeros((2, *inside.shape), np.float32)
    pair[0][inside], pair[1] = (own - own.mean()) / (own.std() or 1), inside
    smooth = {}
    for scale, sigma in SCALES.items():
        total, weight = scipy.ndimage.gaussian_filter(pair, sigma, mode="constant", axes=(1, 2, 3))
        smooth[scale] = total[inside] / weight[inside]
    features = tails("local3d_intensity_s2", smooth[2], PERCENTILES)
    for fine, coarse in itertools.pairwise(SCALES):
        features |= tails(f"local3d_blob_s{fine}", smooth[fine] - smooth[coarse], PERCENTILES)
    return features


def columns(_: NoOptions) -> dict[str, str]:
    described = tail_columns("local3d_intensity_s2", f"the region smoothed at σ = {SCALES[2]}", PERCENTILES)
    for fine, coarse in itertools.pairwise(SCALES):
        subject = f"the difference between smoothing the region at σ = {SCALES[fine]} and {SCALES[coarse]}"
        described |= tail_columns(f"local3d_blob_s{fine}", subject, PERCENTILES)
    return described


FAMILY = Family(
    NoOptions,
    lambda view, options: pooled(view.voxels, options),
    columns,
    lambda _: "percentiles and moments of multi-scale intensity and blob maps within the region",
    suits="volumes",
    pooled=pooled,
    planar=False,
)
