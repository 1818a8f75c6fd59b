"""The page of an external test."""

from dataclasses import dataclass, replace

import numpy as np

from radloom.learning.selection import SELECTED
from radloom.report import tables
from radloom.report.figures import scores
from radloom.report.figures.style import BLUE, GREY, PAGE, Figure, panels
from radloom.report.page import Drawn, ScoreTable, render
from radloom.scoring import measures
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Estimate, Score
from radloom.scoring.shift import Shift
from radloom.scoring.tested import Tested
from radloom.scoring.usefulness import usefulness
from radloom.spreadsheet import Row

LARGE_SHIFT, MOST_SHIFTS = 0.5, 12


@dataclass
class _Page:
    tested: Tested
    rows: dict[str, Score]
    gain: Estimate | None
    tables: list[ScoreTable]
    classes: list[Row]
    usefulness: list[Row]
    characteristics: list[Row]
    shifted: int
    shifts: list[Row]
    figures: dict[str, list[Drawn]]  # by section


def external_page(tested: Tested) -> bytes:
    board, useful = tested.board, usefulness(tested.board)
    headlines = list(map(board.row, board.headlines))
    score_tables = [ScoreTable("Scores", "", headlines)]
    if patients := tested.by_patient:
        score_tables.append(ScoreTable(f"Per {tested.unit}", "", list(map(patients.row, patients.headlines))))
    if len(set(tested.sites)) > 1:
        score_tables.append(ScoreTable("Per site", "", board.by_site(tested.sites, board.headlines)))
    figures = {
        "chosen": scores.of_one_model(board.parts(board.outcomes[SELECTED]), board.labels),
        "useful": [scores.decision_curve(useful.decision_curve)] if useful.decision_curve else [],
        "shift": [_shift_figure(tested.shifts)] if tested.shifts else [],
    }
    page = _Page(
        tested,
        {score.configuration.classifier: score for score in headlines},
        board.gain(),
        score_tables,
        _classes(board),
        tables.usefulness(useful),
        tables.characteristics(tested.characteristics),
        sum(abs(each.standardised_difference) > LARGE_SHIFT for each in tested.shifts),
        [_shift_row(each) for each in tested.shifts[:MOST_SHIFTS]],
        {name: [replace(Drawn.of(each), path="") for each in drawn] for name, drawn in figures.items()},
    )
    return render(page, "external.html")


def _classes(board: Scoreboard) -> list[Row]:
    parts = board.parts(board.outcomes[SELECTED])
    table = measures.confusion(parts, board.labels, board.weights[:, :1])[..., 0]
    aucs = [score.measures["auc"] for score in board.by_class([SELECTED])]

    def share(part: float, whole: float) -> str:
        return f"{part:,.0f} of {whole:,.0f} ({part / whole:.0%})" if whole else "–"

    return [
        {
            "Class": name,
            "Cases found": share(table[at, at], table[at].sum()),
            "Calls that were right": share(table[at, at], table[:, at].sum()),
            "AUC against the rest": tables.with_interval(aucs[at if len(aucs) > 1 else 0]),
        }
        for at, name in enumerate(board.labels.classes)
    ]


def _shift_row(shift: Shift) -> Row:
    return {
        "Feature": shift.feature,
        "Training mean": tables.number(shift.training_mean, ".5g"),
        "New mean": tables.number(shift.new_mean, ".5g"),
        "Standardised difference": shift.standardised_difference,
        "Spread, new over training": shift.spread_ratio,
    }


def _shift_figure(shifts: list[Shift]) -> Figure:
    canvas, ((axes,),) = panels(PAGE * 0.6, 2.6)
    differences = np.clip([each.standardised_difference for each in shifts], -3, 3)
    axes.hist(differences, np.linspace(-3, 3, 61).tolist(), color=BLUE)
    for side in (-LARGE_SHIFT, LARGE_SHIFT):
        axes.axvline(side, color=GREY, linestyle=":")
    axes.set(xlabel="New mean minus training mean, in standard deviations", ylabel="Features")
    caption = "Similar cohorts give a narrow peak at 0. Differences beyond 3 are drawn at 3."
    return Figure("shift", "How far each feature has moved", caption, canvas)
