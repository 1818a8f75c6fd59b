"""How well the configurations did, from held-out predictions."""

from collections.abc import Callable, Sequence
from dataclasses import astuple

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Labels
from radloom.learning.ranking import scored_classes
from radloom.learning.selection import SELECTED
from radloom.report.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    PAGE,
    VERMILION,
    Figure,
    heat_map,
    panels,
    short,
    tilt,
)
from radloom.scoring.measures import Scored, confusion
from radloom.scoring.scores import DecisionCurve, FrocPoint, Score

MOST_ROWS = 48
HALF = (PAGE / 2, 3.5)
GRID = np.r_[0, np.linspace(1e-9, 1, 201)]


def comparison(ranked: list[Score], baselines: list[Score]) -> Figure:
    rows = [*ranked[:MOST_ROWS], *baselines]
    canvas, ((axes,),) = panels(PAGE, 0.8 + 0.19 * len(rows))
    colours = [BLUE for _ in ranked[:MOST_ROWS]]
    colours += [VERMILION if row.configuration == SELECTED else GREY for row in baselines]
    auc, low, high = zip(*(astuple(row.measures["auc"]) for row in rows), strict=True)
    axes.axvline(0.5, color=GREY, linestyle=":")
    axes.hlines(range(len(rows)), low, high, colors=colours)
    axes.scatter(auc, range(len(rows)), 20, colours)
    names = (" on ".join(filter(None, row.configuration)) for row in rows)
    axes.set_yticks(range(len(rows)), list(map(short, names)))
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlim=(None, 1.005), xlabel="AUC")
    axes.grid(axis="x", color="#e8e8e8")
    axes.set_axisbelow(True)
    caption = (
        "Each dot is an AUC on held-out images, and its line the 95% interval. The dotted line is chance."
    )
    if len(ranked) > 1:
        caption += " The top row is flattered by being the best; `selected` is not."
    if len(ranked) > MOST_ROWS:
        caption += f" The best {MOST_ROWS} of {len(ranked)} are shown."
    return Figure("comparison", "Classifiers and feature sets", caption, canvas)


def roc(parts: Sequence[Scored], labels: Labels) -> Figure:
    def sensitivity(hits: Array, misses: Array) -> Array:
        return np.append(0, np.interp(GRID[1:], np.r_[0, misses / misses[-1]], np.r_[0, hits / hits[-1]]))

    caption = (
        f"How many positives are found as more false alarms are allowed{_averaged(parts)}. "
        "Nearer the top left is better; the diagonal is chance."
    )
    figure = _curves(Figure("roc", "ROC curve", caption, panels(*HALF)[0]), parts, labels, sensitivity)
    figure.canvas.axes[0].plot([0, 1], [0, 1], ":", color=GREY)
    figure.canvas.axes[0].set(xlabel="1 − specificity", ylabel="Sensitivity")
    return figure


def precision_recall(parts: Sequence[Scored], labels: Labels) -> Figure:
    def precision(hits: Array, misses: Array) -> Array:
        return np.asarray((hits / (hits + misses))[np.searchsorted(hits / hits[-1], GRID.clip(GRID[1]))])

    caption = (
        f"The share of calls that are right as more positives are found{_averaged(parts)}. "
        "Guessing gives the dotted line, the class's prevalence in this cohort."
    )
    blank = Figure("precision_recall", "Precision and recall", caption, panels(*HALF)[0])
    axes = _curves(blank, parts, labels, precision).canvas.axes[0]
    tested = labels.y[np.concatenate([part.rows for part in parts])]
    for at, colour in zip(scored_classes(len(labels.classes)), COLOURS, strict=False):
        axes.axhline(float(np.mean(tested == at)), linestyle=":", color=colour)
    axes.set(xlabel="Recall (sensitivity)", ylabel="Precision")
    return blank


def _averaged(parts: Sequence[Scored]) -> str:
    return ", averaged over the folds" if len(parts) > 1 else ""


def of_one_model(parts: Sequence[Scored], labels: Labels, repeats: int = 1) -> list[Figure]:
    curves = [draw(parts, labels) for draw in (roc, precision_recall, calibration)]
    return [*curves, confusion_matrix(parts, labels, repeats)]


def decision_curve(curve: DecisionCurve) -> Figure:
    canvas, ((axes,),) = panels(PAGE * 0.6, 3.2)
    for (name, benefits), colour in zip(reversed(curve.benefits.items()), COLOURS, strict=False):
        axes.plot(curve.thresholds, benefits, color=colour, label=name)
    axes.plot(curve.thresholds, curve.treat_all, "--", color=GREY, label="treat all")
    axes.axhline(0, color=GREY, linestyle=":", label="treat none")
    top = max(curve.treat_all[0], 0.01) * 1.1
    axes.set(xlim=(0, 1), ylim=(-0.2 * top, top), xlabel="Threshold probability", ylabel="Net benefit")
    axes.legend()
    caption = (
        "What acting on each model gains, for someone who would act at this probability: true positives per "
        "case, less the false ones at the threshold's odds. A model helps only where it lies above both grey "
        "lines. This holds for this cohort's prevalence."
    )
    return Figure("decision_curve", "Decision curve", caption, canvas)


def _curves(
    figure: Figure, parts: Sequence[Scored], labels: Labels, height: Callable[[Array, Array], Array]
) -> Figure:
    """Each fold gives a curve of its own, since two models' scores are not on one scale."""
    lines = {}
    for at in scored_classes(len(labels.classes)):
        curves = []
        for part in parts:
            tie = np.unique(-part.probabilities[:, at], return_inverse=True)[1]
            positive = labels.y[part.rows] == at
            hits, misses = np.bincount(tie, positive).cumsum(), np.bincount(tie, ~positive).cumsum()
            if hits[-1] and misses[-1]:
                curves.append(height(hits, misses))
        if curves:
            lines[labels.classes[at]] = (GRID, np.mean(curves, axis=0))
    return _draw(figure, lines, "-")


def _draw(figure: Figure, lines: dict[str, tuple[Array, Array]], style: str) -> Figure:
    axes = figure.canvas.axes[0]
    handles = [axes.plot(*line, style, markersize=4)[0] for line in lines.values()]
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if len(lines) <= len(COLOURS):
        axes.legend(handles, [short(name, 24) for name in lines], loc="lower right")
    return figure


def froc(points: Sequence[FrocPoint]) -> Figure:
    canvas, ((axes,),) = panels(PAGE * 0.6, 3.2)
    _, false, found = np.array([(1, 0, 0), *points]).T
    axes.step(false, found, where="post")
    axes.set(xlim=(0, None), ylim=(0, 1.02), xlabel="False findings per image", ylabel="Share of marks found")
    caption = "How many marks are found as more false findings are allowed. Nearer the top left is better."
    return Figure("froc", "FROC curve", caption, canvas)


def calibration(parts: Sequence[Scored], labels: Labels) -> Figure:
    probabilities = np.concatenate([part.probabilities for part in parts])
    rows = np.concatenate([part.rows for part in parts])
    bins, lines = int(np.clip(len(np.unique(rows)) // 20, 2, 10)), {}
    for at in scored_classes(len(labels.classes)):
        groups = np.array_split(np.argsort(probabilities[:, at], kind="stable"), min(bins, len(rows)))
        said, seen = np.array(
            [(probabilities[g, at].mean(), np.mean(labels.y[rows[g]] == at)) for g in groups]
        ).T
        lines[labels.classes[at]] = (said, seen)
    caption = (
        "Predictions are sorted into bins of equal size. On the diagonal, a probability of 0.8 comes true "
        "80% of the time. Points below it promise too much."
    )
    figure = _draw(Figure("calibration", "Calibration", caption, panels(*HALF)[0]), lines, "o-")
    figure.canvas.axes[0].plot([0, 1], [0, 1], ":", color=GREY)
    figure.canvas.axes[0].set(xlabel="Predicted probability", ylabel="Observed share")
    return figure


def confusion_matrix(parts: Sequence[Scored], labels: Labels, repeats: int) -> Figure:
    counts = confusion(parts, labels, np.ones((len(labels.y), 1)))[..., 0] / repeats
    canvas, ((axes,),) = panels(*HALF)
    heat_map(axes, counts, 0 if repeats == 1 else 1, 0, counts.max())
    names = [short(name, 16) for name in labels.classes]
    axes.set_xticks(range(len(names)), names, rotation=tilt(names))
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="Labelled")
    averaged = ", averaged over the repeats" if repeats > 1 else ""
    caption = f"Cases by label and prediction{averaged}. Those off the diagonal are mistakes."
    return Figure("confusion", "Confusion matrix", caption, canvas)
