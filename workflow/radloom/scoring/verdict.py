"""Says in plain words what the scores support."""

from collections.abc import Sequence

import numpy as np

from radloom.learning.calibration import NO_SPREAD
from radloom.learning.dataset import Labels
from radloom.notes import Note
from radloom.scoring.measures import FEW_GROUPS, Scored, ranked_groups
from radloom.scoring.scoreboard import METADATA, SELECTED, Scoreboard
from radloom.scoring.scores import Estimate, Known, Verdict
from radloom.wording import count

FOLLOWING_Z = 2.33  # which independent scores exceed in 1% of cohorts


def few_groups(parts: Sequence[Scored], labels: Labels) -> list[Note]:
    size, name = min(zip(ranked_groups(parts, labels), labels.classes, strict=True))
    text = (
        f"The AUC rests on only {count(size, 'group')} of the class {name!r}. "
        "Its interval is widened for that, but those of the other measures may be too narrow."
    )
    return [Note("scores", text, "warning")] if size < FEW_GROUPS else []


def judge(board: Scoreboard, known: Known) -> Verdict:
    selected = board.row(SELECTED).measures["auc"]
    headline = f"Picking the best configuration scores an AUC of {selected}"
    conclusion, text, warnings = "supported", f"{headline}.", []
    if METADATA in board.values:
        baseline, lead = board.row(METADATA).measures["auc"], board.change(SELECTED, METADATA)["auc_change"]
        if lead.low > 0:
            text = f"{headline}, ahead of {known.baseline} by {lead}."
        elif baseline.low > 0.5 or _follows_the_baseline(board):
            conclusion = f"no better than {known.baseline}"
            text = f"{headline}. That minus the score of {known.baseline} is {lead}."
        else:
            text = f"{headline}. The score of {known.baseline} is within chance, at {baseline}."
        if baseline.low > 0.5:
            warnings.append(_shortcut(known, baseline))
    if not selected.low > 0.5:
        conclusion, text = "no better than chance", f"{headline}. Guessing scores 0.5."
    if not known.patients:
        text += " No patient is known: if some images show the same person, this score may be too high."
    warnings += few_groups(board.parts(board.outcomes[SELECTED]), board.labels)
    return Verdict(conclusion, f"{conclusion.capitalize()}. {text}", warnings, known.baseline)


def _follows_the_baseline(board: Scoreboard) -> bool:
    """Whether `selected` and `metadata` score the same images high, within a class and a test part.

    A confound can just miss significance while features that copy it just reach it. Noise is not followed.
    """
    labels = board.labels
    sums = np.zeros((2, labels.groups.max() + 1, len(labels.classes)))
    for by_group, name in zip(sums, (SELECTED, METADATA), strict=True):
        for part in board.parts(board.outcomes[name]):
            residuals, y = part.probabilities.copy(), labels.y[part.rows]
            for at in np.unique(y):
                residuals[y == at] -= residuals[y == at].mean(axis=0)
            if (spread := residuals.std()) > NO_SPREAD:
                np.add.at(by_group, labels.groups[part.rows], residuals / spread)
    agreement = (sums[0] * sums[1]).sum(axis=1)
    return bool(agreement.sum() > FOLLOWING_Z * np.linalg.norm(agreement))


def _shortcut(known: Known, auc: Estimate) -> Note:
    facts = "(size, spacing, format, bit depth)"
    if known.gaps:
        alone, cause = (
            f"{known.baseline.capitalize()} alone score",
            "differ in their files, or in what they lack",
        )
    elif not known.sites:
        alone, cause = f"File metadata alone {facts} scores", "were acquired or saved differently"
    elif known.files:
        alone, cause = (
            f"The site and file metadata {facts} alone score",
            "differ in where or how they were acquired",
        )
    else:
        alone, cause = "The site alone scores", "are unevenly spread over the sites"
    text = (
        f"{alone} an AUC of {auc}. The classes {cause}, and a classifier can learn that in place of disease."
    )
    if known.sites:
        text += " To test on sites that were not trained on, --set evaluation.scheme=site."
    return Note("scores", text, "warning")
