"""What the commands print."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.table import Table

from radloom import typed_json
from radloom.cohort.parts import row_noun
from radloom.launch.progress import console
from radloom.notes import is_synthetic
from radloom.results.plan import Plan
from radloom.scoring.scores import Score, rank
from radloom.study import findings
from radloom.wording import count

MOST_ROWS = 25
SHOWN = {"accuracy": "acc.", "sensitivity": "sens.", "specificity": "spec."}


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    table = Table(
        *header, title=title, box=box.SIMPLE_HEAD, pad_edge=False, title_justify="left", collapse_padding=True
    )
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    console.print(table, soft_wrap=False)


def print_scores(scores: Sequence[Score], title: str) -> None:
    def number(value: float) -> str:
        return "" if math.isnan(value) else f"{value:.3f}"

    rows = []
    for score in scores:
        auc, others = score.measures["auc"], (number(score.measures[name].value) for name in SHOWN)
        rows.append(
            (*score.configuration, number(auc.value), f"{number(auc.low)}-{number(auc.high)}", *others)
        )
    print_table(("classifier", "features", "AUC", "95% interval", *SHOWN.values()), rows, title)


def print_outcome(root: Path, plan: Plan) -> None:
    table = typed_json.read(root / findings.TABLE, findings.TableFindings)
    split = typed_json.read(root / findings.SPLIT, findings.SplitFindings) if "split" in plan.keys else None
    for note in table.notes + (split.notes if split else []):
        console.print(note.text)
    noun = row_noun(plan.parts)
    if not split:
        return console.print(
            f"{count(table.rows, noun)} x {count(table.columns, 'feature')}: {root / 'features.parquet'}"
        )
    scores = typed_json.read(root / findings.SCORES, findings.ScoreFindings)
    ranked, baselines = rank(scores.summary)
    images = count(table.rows, f"synthetic {noun}" if is_synthetic(plan.notes) else noun)
    title = (
        f"{images} in {count(scores.groups, 'group')}; {count(table.columns, 'feature')}; {split.description}"
    )
    console.print(
        f"\n{title}"
        + (f"; the best {MOST_ROWS} of {len(ranked)} configurations" if len(ranked) > MOST_ROWS else "")
    )
    print_scores(ranked[:MOST_ROWS] + baselines, "")
    if by_patient := rank(scores.breakdowns.get("patients", []))[1]:
        print_scores(by_patient, f"Per {scores.unit}")
    console.print((root / "metrics/verdict.txt").read_text("utf-8"))
    return console.print(f"Report: {root / 'report.html'}\nScores: {root / 'metrics/summary.csv'}")
