"""The form of the tissue's brightest and darkest parts: one compact mass, or many scattered streaks."""

import math
from typing import Any

import numpy as np
import scipy

from radloom.features.family import Family, NoOptions, View, bounding_box
from radloom.features.tissue import find_tissue, log_level

SHARES = {"bright": (30, 15, 5, 2), "dark": (15, 5)}  # percent of the tissue's core
MEASURES = {
    "count": "ln of the number of connected spots in",
    "share": "The strongest spot's share of",
    "intensity": "ln(0.1 + mean intensity) of the strongest spot in",
    "spread": "ln(mean squared distance to its centre, over its area) of the strongest spot in",
    "offset": "Sideways distance from the tissue's centre, in tissue radii, of the strongest spot in",
    "depth": "Mean depth in the tissue, from 0 to 1, of the strongest spot in",
    "thickness": "Greatest city-block distance to its edge, in tissue radii, of the strongest spot in",
}


def compute(view: View, _: NoOptions) -> dict[str, float]:
    tissue = view.shared(find_tissue)
    smooth = tissue.smoothed[2]
    ordered = np.sort(smooth[tissue.core])
    radius, axis = math.sqrt(len(ordered) / math.pi), np.nonzero(tissue.core)[1].mean()
    features: dict[str, float] = {}
    for side, shares in SHARES.items():
        for share in shares:
            rank = share * (len(ordered) - 1) // 100
            chosen = tissue.core & (
                smooth >= ordered[-1 - rank] if side == "bright" else smooth <= ordered[rank]
            )
            parts, count = scipy.ndimage.label(chosen)
            spot = parts == np.bincount(parts[chosen], np.abs(smooth[chosen] - 1) + 1e-3).argmax()
            rows, columns = np.nonzero(spot)
            values: tuple[Any, ...] = (
                math.log(count),
                len(rows) / np.count_nonzero(chosen),
                log_level(smooth[spot].mean()),
                math.log((rows.var() + columns.var() + 0.2) / len(rows)),
                abs(columns.mean() - axis) / radius,
                tissue.depth[spot].mean(),
                scipy.ndimage.distance_transform_cdt(np.pad(spot[bounding_box(spot)], 1), "taxicab").max()
                / radius,
            )
            features |= {
                f"spots_{side}{share}_{name}": float(value)
                for name, value in zip(MEASURES, values, strict=True)
            }
    return features


def columns(_: NoOptions) -> dict[str, str]:
    return {
        f"spots_{side}{share}_{name}": f"{text} the {side}est {share}% of the tissue"
        for side, shares in SHARES.items()
        for share in shares
        for name, text in MEASURES.items()
    }


FAMILY = Family(
    NoOptions,
    compute,
    columns,
    lambda _: "the number, size and form of the tissue's brightest and darkest spots",
)
