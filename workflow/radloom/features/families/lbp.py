"""Rotation-invariant uniform local binary patterns inside the tissue."""

import numpy as np

from radloom.features.family import Family, NoOptions, View
from radloom.features.frames import blur
from radloom.features.tissue import find_tissue

RADII = {1: 0.4, 2: 1.0, 4: 2.0}  # with the σ by which the frame is first smoothed
STEP = 0.005  # of the tissue's median: a neighbour must be this much brighter, so flat areas are not noise
DIRECTIONS = ((0, 1), (0.75, 0.75), (1, 0), (0.75, -0.75), (0, -1), (-0.75, -0.75), (-1, 0), (-0.75, 0.75))

_codes = np.arange(256, dtype=np.uint8)
_changes = np.bitwise_count(_codes ^ (_codes << 1 | _codes >> 7))
PATTERN = np.where(_changes <= 2, np.bitwise_count(_codes), 9)


def compute(view: View, _: NoOptions) -> dict[str, float]:
    tissue = view.shared(find_tissue)
    height, width = tissue.image.shape
    features: dict[str, float] = {}
    for radius, sigma in RADII.items():
        smooth = blur(tissue.image, sigma * tissue.unit)
        padded, limit = np.pad(smooth, radius, mode="edge"), smooth + np.float32(STEP)
        codes = np.zeros(smooth.shape, np.uint8)
        for down, across in DIRECTIONS:
            top, left = radius + round(down * radius), radius + round(across * radius)
            codes += codes + (padded[top : top + height, left : left + width] > limit)
        counts = np.bincount(PATTERN[codes[tissue.core]], minlength=10)
        features |= {
            f"lbp_r{radius}_{at}": value for at, value in enumerate(np.sqrt(counts / counts.sum()).tolist())
        }
    return features


def columns(_: NoOptions) -> dict[str, str]:
    return {
        f"lbp_r{radius}_{at}": f"Root of the share of pixels whose 8 neighbours at radius {radius} hold "
        + (f"one run of {at} brighter ones" if at < 9 else "several runs of brighter ones")
        for radius in RADII
        for at in range(10)
    }


FAMILY = Family(
    NoOptions,
    compute,
    columns,
    lambda _: "uniform local binary patterns at three radii",
    reference="Ojala T, Pietikäinen M, Mäenpää T. Multiresolution gray-scale and rotation invariant texture "
    "classification with local binary patterns. IEEE TPAMI 2002;24:971-987.",
)
