"""Which features carry the signal."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from radloom.learning.dataset import Dataset
from radloom.report.figures.style import BLUE, COLOURS, GREY, PAGE, Figure, heat_map, panels, short, tilt
from radloom.scoring.scores import Difference, Importance, Score

SUBBAND = re.compile(r"gabor_s(\d{1,2})_o(\d{1,2})_(mean|variance|entropy)(?:__.+)?")
MOST_BARS, MOST_POINTS = 12, 120


def importance(rows: list[Importance]) -> Figure:
    kinds = sorted({row.kind for row in rows})
    bars = min(MOST_BARS, max(Counter(row.kind for row in rows).values()))
    canvas, (panel,) = panels(PAGE, 0.8 + 0.2 * bars, 1, len(kinds))
    for kind, axes in zip(kinds, panel, strict=True):
        shown = [row for row in rows if row.kind == kind][:MOST_BARS]
        axes.barh(range(len(shown)), [1000 * row.brier_rise for row in shown], 0.7, color=BLUE)
        axes.set_yticks(range(len(shown)), [short(row.name, 32) for row in shown])
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set(ylim=(bars - 0.5, -0.5), title=f"By {kind}", xlabel="Rise in Brier score × 1,000")
    caption = (
        "How much worse the selected model scores held-out images when a family, or one feature, is "
        "shuffled among them. A short bar does not mean useless: correlated features stand in for each other."
    )
    return Figure("importance", "Importance", caption, canvas)


def top_features(dataset: Dataset) -> Figure:
    values, labels = dict(zip(dataset.columns, dataset.features.T, strict=True)), dataset.labels
    rows = math.ceil(len(values) / 3)
    canvas, grid = panels(PAGE, 2.2 * rows, rows, 3)
    random, classes = np.random.default_rng(0), labels.classes[: len(COLOURS)]
    for (name, column), axes in zip(values.items(), grid.flat, strict=False):
        for at in range(len(classes)):
            own = column[(labels.y == at) & ~np.isnan(column)]
            shown = random.permutation(own)[:MOST_POINTS]
            axes.plot(at + random.uniform(-0.25, 0.25, len(shown)), shown, ".", markersize=3, alpha=0.6)
            if len(own):
                low, median, high = np.percentile(own, [25, 50, 75])
                axes.plot([at, at, np.nan, at - 0.15, at + 0.15], [low, high, np.nan, median, median], "k")
        names = [short(label, 14) for label in classes]
        axes.set_xticks(range(len(names)), names, rotation=tilt(names))
        axes.set(title=short(name, 34))
    for axes in grid.flat[len(values) :]:
        axes.remove()
    caption = (
        "The features that differ most between the classes. "
        f"Dots are up to {MOST_POINTS} images per class; the "
        "cross spans the quartiles, with its bar at the median. Being picked from many, they look their best."
    )
    return Figure("top_features", "The top features by class", caption, canvas)


def subband_of(columns: Iterable[str]) -> tuple[int, int] | None:
    """The scale and orientation of the one Gabor sub-band that all these columns describe."""
    found = {match and (int(match[1]), int(match[2])) for match in map(SUBBAND.fullmatch, columns)}
    return (found.pop() or None) if len(found) == 1 else None


def subband_effects(differences: list[Difference]) -> Figure | None:
    cells: dict[tuple[int, int], float] = {}
    for row in differences:
        if band := subband_of([row.feature]):
            cells[band] = float(np.fmax(cells.get(band, np.nan), abs(row.effect_size)))
    caption = (
        "For each Gabor sub-band, the largest difference between the classes in its mean, "
        "variance or entropy, "
        "in standard deviations. Darker is larger; 0.2 is small and 0.8 large."
    )
    return _subband_map("gabor_effects", "Gabor sub-bands by effect size", caption, {"Effect size": cells}, 0)


def subband_scores(rows: Mapping[tuple[int, int], Score]) -> Figure | None:
    maps = {
        title: {band: row.measures[name].value for band, row in rows.items()}
        for name, title in (("accuracy", "Accuracy"), ("auc", "AUC"))
    }
    caption = (
        "The score of a classifier that sees one sub-band alone. Darker is better. "
        "The best cell is flattered "
        "by being one of many; compare it with the `selected` row of its table."
    )
    return _subband_map("gabor_scores", "Scores by Gabor sub-band", caption, maps, 0.5)


def _subband_map(
    name: str, title: str, caption: str, maps: Mapping[str, Mapping[tuple[int, int], float]], low: float
) -> Figure | None:
    if any(len(cells) < 2 for cells in maps.values()):
        return None
    canvas, (panel,) = panels(PAGE, 2.6, 1, len(maps))
    for (measure, cells), axes in zip(maps.items(), panel, strict=True):
        scales, orientations = np.max(list(cells), axis=0)
        values = np.full((scales, orientations), np.nan)
        for (scale, orientation), value in cells.items():
            values[scale - 1, orientation - 1] = value
        heat_map(axes, values, 2, low, float(np.nanmax([1, *values.flat])))
        axes.set_xticks(range(orientations), range(1, orientations + 1))
        axes.set_yticks(range(scales), range(1, scales + 1))
        axes.set(title=measure, xlabel="Orientation", ylabel="Scale (1 is finest)")
    return Figure(name, title, caption, canvas)
