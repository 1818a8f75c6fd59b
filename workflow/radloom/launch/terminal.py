"""What the commands print."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from radloom.errors import count
from radloom.spreadsheet import from_csv
from radloom.store.plan import Plan

# Markup is off, so that brackets in users' text stay text.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
if not console.is_terminal:
    console.width = 160  # a log file has no right edge to fold tables at
MOST_ROWS = 25
BASELINES = ("majority", "metadata", "selected")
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


def print_scores(rows: Sequence[Mapping[str, Any]], title: str) -> None:
    def number(row: Mapping[str, Any], name: str, digits: int = 3) -> str:
        return f"{float(row[name]):.{digits}f}" if str(row[name]) not in ("", "nan") else ""

    cells = (
        (
            row["classifier"],
            row["feature_set"],
            number(row, "auc"),
            f"{number(row, 'auc_low')}-{number(row, 'auc_high')}",
            *(number(row, name) for name in SHOWN),
        )
        for row in rows
    )
    print_table(("classifier", "features", "AUC", "95% interval", *SHOWN.values()), cells, title)


def print_outcome(root: Path, shown_as: str, study: bool) -> None:
    plan = Plan.read(root)
    findings = partial(plan.findings, root)
    table = findings(plan.table_step)
    for note in (*table["notes"], *(findings("split")["notes"] if study else ())):
        console.print(note)
    if not study:
        console.print(
            f"{table['rows']:,} images x {table['columns']:,} features: {Path(shown_as, 'features.parquet')}"
        )
        return
    rows = [row for row in from_csv((root / "metrics/summary.csv").read_bytes()) if row["auc"]]
    ranked = sorted(
        (row for row in rows if row["classifier"] not in BASELINES), key=lambda row: -float(row["auc"])
    )
    images = count(table["rows"], "synthetic image" if "cohort" in rows[0] else "image")
    title = (
        f"{images} in {findings('summarise')['groups']:,} groups; {count(table['columns'], 'feature')}; "
        f"{findings('split')['description']}"
    )
    console.print(
        f"\n{title}" + (f"; the best {MOST_ROWS} of {len(ranked)}" if len(ranked) > MOST_ROWS else "")
    )
    print_scores(ranked[:MOST_ROWS] + [row for row in rows if row["classifier"] in BASELINES], "")
    console.print((root / "metrics/verdict.txt").read_text("utf-8"))
    console.print(
        f"Report: {Path(shown_as, 'report.html')}\nScores: {Path(shown_as, 'metrics', 'summary.csv')}"
    )
