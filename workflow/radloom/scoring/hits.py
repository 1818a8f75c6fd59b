"""How often the findings lie in the marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.cohort.mark import Mark, distance_to_marks
from radloom.learning.finder.findings import Finding
from radloom.notes import Note
from radloom.scoring.measures import resample, with_intervals, with_one_more
from radloom.scoring.scores import FrocPoint, Hits
from radloom.wording import count

ALL = "all"
MOST_POINTS = 200


@dataclass
class Looked:
    """One held-out image."""

    label: str
    group: int
    marks: list[Mark]
    findings: list[Finding]
    chance: float  # the share of its tiles that lie in a mark
    normal: bool  # of a class without lesions, so that any finding in it is false
    unseen: int = 0  # marks that lie outside the tissue, where there are no tiles

    @property
    def inside(self) -> Array:
        """(marks, findings)."""
        x, y, _ = np.array(self.findings).T
        return distance_to_marks(self.marks, x, y) <= 1

    @property
    def hit(self) -> bool:
        return bool(self.inside[:, 0].any())


def top_hits(images: Sequence[Looked], seed: int) -> list[Hits]:
    """Of all marked images, and then of each class's if there are several."""
    marked = [image for image in images if image.marks]
    by_label = {
        label: [each for each in marked if each.label == label]
        for label in sorted({each.label for each in marked})
    }
    parts = [(ALL, marked), *(by_label.items() if len(by_label) > 1 else ())]
    return [_hits(label, part, seed) for label, part in parts if part]


def _hits(label: str, images: Sequence[Looked], seed: int) -> Hits:
    groups = np.unique([image.group for image in images], return_inverse=True)[1]
    weights = resample(groups, [np.arange(len(images))], seed).astype(float)
    rate, chance = np.array([(image.hit, image.chance) for image in images]).T @ weights / weights.sum(axis=0)
    rate = with_one_more(rate, int(groups.max()) + 1)
    found = with_intervals({"rate": rate, "lead": rate - chance})
    return Hits(label, len(images), found["rate"], float(chance[0]), found["lead"].low > 0)


def froc(images: Sequence[Looked]) -> list[FrocPoint]:
    """An abnormal image without marks is left out. A second finding in one mark is neither true nor false."""
    counted = [image for image in images if image.marks or image.normal]
    best_in_mark, false = [], []
    for image in counted:
        scores, inside = np.array([finding.score for finding in image.findings]), image.inside
        best_in_mark += np.where(inside, scores, -1).max(axis=1).tolist()
        false += scores[~inside.any(axis=0)].tolist()
    if not best_in_mark:
        return []
    found, wrong = np.sort(best_in_mark), np.sort(false)
    thresholds = np.unique(found[found >= 0])[::-1]
    thresholds = np.append(thresholds[:: 1 + len(thresholds) // MOST_POINTS], 0)
    return [
        FrocPoint(
            threshold,
            float(len(wrong) - np.searchsorted(wrong, threshold)) / len(counted),
            float(len(found) - np.searchsorted(found, threshold)) / len(found),
        )
        for threshold in thresholds.tolist()
    ]


def unseen_marks(images: Sequence[Looked]) -> list[Note]:
    unseen = sum(image.unseen for image in images)
    text = (
        f"Outside what the finder takes for tissue: {count(unseen, 'mark')}. "
        "Those teach nothing, and count as missed. "
        "Check that y counts from the top, and that x and y are not swapped."
    )
    return [Note("findings", text, "warning")] if unseen else []


def judge_maps(hits: Sequence[Hits], scores_above_chance: bool) -> Note:
    """What the maps are worth, in a sentence."""
    if not hits:
        text = "No tested image has a mark, so nothing checks that the finder's maps point at lesions."
        if not scores_above_chance:
            text += " The finder itself scores no better than chance, so do not read anything into them."
        return Note("findings", text)
    overall, rate = hits[0], hits[0].rate
    text = (
        f"The finder's top finding lies in a mark in {rate.value:.0%} (95% interval {rate.low:.0%} to "
        f"{rate.high:.0%}) of {count(overall.images, 'marked image')}. "
        f"A random tile would in {overall.chance:.0%}."
    )
    if overall.above_chance:
        return Note("findings", text)
    return Note("findings", f"The maps do not hit the marks more often than chance. {text}", "warning")
