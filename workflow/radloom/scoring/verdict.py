"""Says in plain words what the scores support."""

import math
from collections.abc import Sequence

import numpy as np

from radloom.base import Array
from radloom.learning.calibration import NO_SPREAD
from radloom.learning.dataset import Labels
from radloom.learning.selection import CLINICAL, IMAGES, METADATA, SELECTED
from radloom.notes import Note
from radloom.scoring.characteristics import association, first_of_each
from radloom.scoring.measures import FEW_GROUPS, Scored, ranked_groups
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Estimate, Known, Verdict
from radloom.wording import count, some

SUPPORTED = "supported"
UNEVEN_SITES = 0.1  # a p-value
TOO_GOOD = 0.99  # an AUC of the covariates
FOLLOWING_Z = 2.33  # which independent scores exceed in 1% of cohorts


def few_groups(parts: Sequence[Scored], labels: Labels) -> list[Note]:
    size, name = min(zip(ranked_groups(parts, labels), labels.classes, strict=True))
    if not size:
        text = f"No test part has the class {name!r} beside another, so that class has no AUC."
    else:
        text = (
            f"The AUC rests on only {count(size, 'group')} of the class {name!r}. "
            "Its interval is widened for that, but those of the other measures may be too narrow."
        )
    return [Note("scores", text, "warning")] if size < FEW_GROUPS else []


def judge(
    board: Scoreboard, known: Known, by_patient: Scoreboard | None = None, sites: Array | None = None
) -> Verdict:
    selected = board.row(SELECTED).measures["auc"]
    gain = board.gain()
    conclusion, text = _against_covariates(board, known, gain) if gain else _against_metadata(board, known)
    if not selected.low > 0.5:
        conclusion = "no better than chance"
        text = f"{_headline(board, known)}. Guessing scores 0.5."
    if by_patient:
        text += f" Per {known.unit}, the AUC is {by_patient.row(SELECTED).measures['auc']}"
        text += f", and the gain {by_patient.gain()}." if gain else "."
    if not known.patients:
        text += " No patient is known: if some images show the same person, this score may be too high."
    warnings = []
    if METADATA in board.outcomes and (baseline := board.row(METADATA).measures["auc"]).low > 0.5:
        warnings.append(_shortcut(known, baseline))
        if known.sites and sites is not None:
            warnings += _within_sites(board.within_sites(sites))
    if gain and board.row(CLINICAL).auc > TOO_GOOD:
        warnings.append(
            Note(
                "scores",
                "The covariates alone score almost perfectly. Does one of them restate the label?",
                "warning",
            )
        )
    warnings += few_groups(board.parts(board.outcomes[SELECTED]), board.labels)
    return Verdict(conclusion, f"{conclusion.capitalize()}. {text}", warnings, known.baseline, gain)


def _headline(board: Scoreboard, known: Known) -> str:
    auc = board.row(SELECTED).measures["auc"]
    if CLINICAL not in board.outcomes:
        return f"The selected model scores an AUC of {auc}"
    return (
        f"The covariates ({some(known.covariates)}) score an AUC of {board.row(CLINICAL).auc:.3f}, the "
        f"images {board.row(IMAGES).auc:.3f}, and both together {auc}. The gain from the images is "
        f"{board.gain()}"
    )


def _against_metadata(board: Scoreboard, known: Known) -> tuple[str, str]:
    headline = _headline(board, known)
    if METADATA not in board.outcomes:
        return SUPPORTED, f"{headline}."
    baseline, lead = board.row(METADATA).measures["auc"], board.change(SELECTED, METADATA)["auc_change"]
    if lead.low > 0:
        return SUPPORTED, f"{headline}, ahead of {known.baseline} by {lead}."
    if not _is_a_rival(board):
        return SUPPORTED, f"{headline}. The score of {known.baseline} is within chance, at {baseline}."
    # Harmonised features cannot use the site, so the fair question is whether they add to it.
    if board.settings.harmonise and (gain := board.gain_beyond_metadata()).low > 0:
        return SUPPORTED, f"{headline}, and adds {gain} to the score of {known.baseline}."
    return (
        f"no better than {known.baseline}",
        f"{headline}. It is not shown to be ahead of {known.baseline}: the difference is {lead}.",
    )


def _against_covariates(board: Scoreboard, known: Known, gain: Estimate) -> tuple[str, str]:
    headline = _headline(board, known)
    if not gain.low > 0:
        return "no better than the covariates", f"{headline}, so the images are not shown to add anything."
    if METADATA not in board.outcomes or not _is_a_rival(board):
        return SUPPORTED, f"The images add to the covariates. {headline}."
    beyond = board.gain_beyond_metadata()
    text = f"{headline}. With {known.baseline} added to the covariates, the gain is {beyond}."
    if beyond.low > 0:
        return SUPPORTED, f"The images add to the covariates. {text}"
    return f"no better than the covariates with {known.baseline}", text


def _is_a_rival(board: Scoreboard) -> bool:
    return board.row(METADATA).measures["auc"].low > 0.5 or _follows_the_baseline(board)


def _within_sites(within: dict[str, Estimate]) -> list[Note]:
    if math.isnan((auc := within[SELECTED.classifier]).value):
        return []
    text = f"Comparing only cases of the same site, the headline AUC is {auc}"
    text += f", and the gain from the images {within['gain']}." if "gain" in within else "."
    return [Note("scores", text, "warning")]


def judge_external(board: Scoreboard, known: Known, by_patient: Scoreboard | None, sites: Array) -> Verdict:
    """No baseline is fitted to new cases. If their classes go with the site, it must hold within sites."""
    labels = board.labels
    if not np.ptp(labels.y):
        return Verdict("no AUC", "No AUC. Every labelled case is of one class.", [])
    verdict = judge(board, known, by_patient)
    first = first_of_each(labels.groups, labels.y)
    p = association(sites[first].astype(str), labels.y[first]) if len(set(sites)) > 1 else None
    if p is None or p > UNEVEN_SITES:
        return verdict
    within = board.within_sites(sites)
    uneven = Note("scores", "The classes are unevenly spread over the new sites.", "warning")
    verdict.warnings += [uneven, *_within_sites(within)]
    holds = within["gain"].low > 0 if "gain" in within else within[SELECTED.classifier].low > 0.5
    if verdict.conclusion == SUPPORTED and not holds:
        verdict.conclusion = "no better than the site"
        verdict.text = (
            f"No better than the site. {_headline(board, known)}, but that does not hold within sites."
        )
    return verdict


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
