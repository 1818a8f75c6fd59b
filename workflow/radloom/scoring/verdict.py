"""Says in plain words what the scores support."""

from collections.abc import Sequence

from radloom.learning.dataset import Labels
from radloom.notes import Note
from radloom.scoring.measures import FEW_GROUPS, Scored, ranked_groups
from radloom.scoring.scoreboard import METADATA, SELECTED, Scoreboard
from radloom.scoring.scores import Conclusion, Verdict
from radloom.wording import count


def few_groups(parts: Sequence[Scored], labels: Labels) -> list[Note]:
    size, name = min(zip(ranked_groups(parts, labels), labels.classes, strict=True))
    text = (
        f"The AUC rests on only {count(size, 'group')} of the class {name!r}. "
        "Its interval is widened for that, but those of the other measures may be too narrow."
    )
    return [Note("scores", text, "warning")] if size < FEW_GROUPS else []


def judge(board: Scoreboard) -> Verdict:
    selected = board.row(SELECTED).measures["auc"]
    headline = f"Picking the best configuration scores an AUC of {selected}"
    lead = board.change(SELECTED, METADATA)["auc_change"] if METADATA in board.values else None
    conclusion: Conclusion
    if not selected.low > 0.5:
        conclusion, text = "no better than chance", f"{headline}. Guessing scores 0.5."
    elif lead and not lead.low > 0:
        conclusion = "no better than file metadata"
        text = f"{headline}. That minus the score of file metadata is {lead}."
    else:
        conclusion = "supported"
        text = headline + (f", ahead of file metadata by {lead}." if lead else ".")
    warnings = []
    if lead and (metadata := board.row(METADATA).measures["auc"]).low > 0.5:
        shortcut = (
            f"File metadata alone (size, spacing, format, bit depth) scores an AUC of {metadata}. "
            "The classes were acquired or saved differently, "
            "and a classifier can learn that in place of disease."
        )
        warnings.append(Note("scores", shortcut, "warning"))
    warnings += few_groups(board.parts(board.outcomes[SELECTED]), board.labels)
    return Verdict(conclusion, f"{conclusion.capitalize()}. {text}", warnings)
