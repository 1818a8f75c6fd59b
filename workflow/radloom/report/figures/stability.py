"""Each feature's stability, by family."""

import math
from collections import defaultdict

import numpy as np

from radloom.report.figures.style import BLUE, GREY, PAGE, Figure, panels, short
from radloom.study.findings import StabilityFindings
from radloom.study.stability import GOOD, note_stability


def figure(found: StabilityFindings, least: float | None) -> Figure:
    families = defaultdict(list)
    for feature in found.features:
        families[feature.name.partition("_")[0]].append(feature.icc)
    bar, jitter = GOOD if least is None else least, np.random.default_rng(0)
    canvas, grid = panels(PAGE, 0.8 + 0.3 * len(families))
    axes, labels = grid[0, 0], []
    for row, (family, own) in enumerate(families.items()):
        values = np.array([value for value in own if not math.isnan(value)]).clip(0)
        colours = np.where(values >= bar, BLUE, GREY).tolist()
        heights = row + jitter.uniform(-0.25, 0.25, len(values))
        axes.scatter(
            values, heights, 8, colours, linewidths=0, alpha=0.7, rasterized=len(found.features) > 1000
        )
        labels.append(f"{short(family, 20)} ({np.sum(values >= bar):,} of {len(own):,})")
    axes.axvline(bar, color="black", linewidth=0.8, linestyle="--")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(labels) - 0.5, -0.5), xlabel="Intraclass correlation, ICC(1,1)")
    caption = (
        f"{note_stability(found, least).text} Each dot is a feature, and the counts are of those that "
        "reach the line. At 1, the change of mask makes no difference. A negative ICC is drawn at 0, and a "
        "feature that never varies has none. All are in `metrics/stability.csv`."
    )
    return Figure("stability", "Stability of the features", caption, canvas)
