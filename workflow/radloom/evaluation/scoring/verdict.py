"""Says in plain words what the scores support."""

from collections.abc import Sequence

from radloom.base import Record
from radloom.errors import count
from radloom.evaluation.learning.folds import Labels
from radloom.evaluation.scoring.measures import FEW_GROUPS, Scored, ranked_groups
from radloom.evaluation.scoring.scoreboard import METADATA, SELECTED, Scoreboard


def interval(row: Record, name: str = "auc") -> str:
    return f"{row[name]:.3f} (95% interval {row[f'{name}_low']:.3f} to {row[f'{name}_high']:.3f})"


def few_groups(parts: Sequence[Scored], labels: Labels) -> list[str]:
    sizes = zip(ranked_groups(parts, labels), labels.classes, strict=True)
    return [
        f"The AUC rests on only {count(size, 'group')} of the class {name!r}. "
        "Its interval is widened for that, but those of the other measures may be too narrow."
        for size, name in sorted(sizes)[:1]
        if size < FEW_GROUPS
    ]


def judge(board: Scoreboard) -> Record:
    """The verdict, its sentence, and any warning about a shortcut."""
    selected = board.row(SELECTED)
    headline = f"Picking the best configuration scores an AUC of {interval(selected)}"
    lead = board.change(SELECTED, METADATA) if METADATA in board.values else None
    if not selected["auc_low"] > 0.5:
        verdict, text = "no better than chance", f"{headline}. Guessing scores 0.5."
    elif lead and not lead["auc_change_low"] > 0:
        verdict = "no better than file metadata"
        text = f"{headline}. That minus the score of file metadata is {interval(lead, 'auc_change')}."
    else:
        verdict = "supported"
        text = headline + (f", ahead of file metadata by {interval(lead, 'auc_change')}." if lead else ".")
    warnings = []
    if lead and (metadata := board.row(METADATA))["auc_low"] > 0.5:
        warnings.append(
            f"File metadata alone (size, spacing, format, bit depth) scores an AUC of {interval(metadata)}. "
            "The classes were acquired or saved differently, "
            "and a classifier can learn that in place of disease."
        )
    warnings += few_groups(board.parts(board.outcomes[SELECTED]), board.labels)
    return {"verdict": verdict, "text": f"{verdict.capitalize()}. {text}", "warnings": warnings}
