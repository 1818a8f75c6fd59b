"""How the headline is made of the learners. One procedure serves every fold, and the saved model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.learning import learners
from radloom.learning.blend import Blend, Proposals, fit_blend, mixes
from radloom.learning.dataset import Labels
from radloom.learning.feature_sets import NO_SET, Configuration
from radloom.learning.folds import Fold
from radloom.learning.learners import LEARNERS, fitted_parts
from radloom.learning.outcome import Outcome, at_operating_point, decide
from radloom.learning.settings import TILES, EvaluationSettings

SELECTED = Configuration("selected", NO_SET)
IMAGES = Configuration("images", NO_SET)  # `selected` without its covariates
CLINICAL = Configuration(learners.CLINICAL, NO_SET)
METADATA = Configuration("metadata", NO_SET)
MAJORITY = Configuration("majority", NO_SET)

CHALLENGE = 0.05  # the prior that one configuration deserves half the weight, or all of it
MOST_TEAMS = 4


@dataclass
class Selection:
    members: list[Configuration]
    blend: Blend
    fusion: Blend | None = None  # of the covariates' model and the blend, in that order

    def __call__(self, members: Sequence[Array], clinical: Array | None = None) -> dict[Configuration, Array]:
        """From their probabilities, those of `selected`. With covariates, those of its two sides as well."""
        images = self.blend(members)
        if self.fusion is None or clinical is None:
            return {SELECTED: images}
        return {CLINICAL: clinical, IMAGES: images, SELECTED: self.fusion([clinical, images])}

    @property
    def shares(self) -> dict[str, float]:
        return {
            str(name): round(share, 4) for name, share in zip(self.members, self.blend.weights, strict=True)
        }


def parts_of(name: Configuration) -> list[Configuration]:
    """The configurations that are really fitted for this one."""
    return [
        Configuration(part, TILES if LEARNERS[part].finds else name.feature_set)
        for part in fitted_parts(name.classifier)
    ]


def select(
    candidates: Sequence[Configuration],
    said: Mapping[Configuration, Outcome],
    labels: Labels,
    fold: Fold,
    settings: EvaluationSettings,
) -> tuple[Selection, dict[Configuration, Outcome]]:
    """From one fold's inner evidence alone. Then what that selection says of the fold's test part.

    `said` has the outcome of each candidate and of its parts, and of `clinical` if there are covariates.
    """
    training = labels[fold.training(settings.max_rows)[0]]
    if len(candidates) == 1:
        members, images = parts_of(candidates[0]), said[candidates[0]]
        selection = Selection(members, Blend.mean_of(len(members)))
    else:
        members = list(dict.fromkeys(part for name in candidates for part in parts_of(name)))
        blend = fit_blend([said[name].inner for name in members], training, _proposals(members))
        members = [name for name, weight in zip(members, blend.weights, strict=True) if weight]
        selection = Selection(members, blend.without_zeros())
        images = blended(selection.blend, [said[name] for name in members], labels, fold, settings)
        images.parameters = selection.shares
    if CLINICAL not in said:
        return selection, {SELECTED: images}
    sides = [said[CLINICAL], images]
    selection.fusion = fuse(sides, training)
    both = blended(selection.fusion, sides, labels, fold, settings)
    both.parameters = dict(
        zip((CLINICAL.classifier, IMAGES.classifier), selection.fusion.weights, strict=True)
    )
    return selection, {CLINICAL: said[CLINICAL], IMAGES: images, SELECTED: both}


def fuse(sides: Sequence[Outcome], training: Labels) -> Blend:
    """Each side gives one score, so five covariates count for as much as five hundred features."""
    ways = mixes(len(sides))
    return fit_blend([side.inner for side in sides], training, Proposals(ways, np.ones(len(ways))))


def blended(
    blend: Blend, members: Sequence[Outcome], labels: Labels, fold: Fold, settings: EvaluationSettings
) -> Outcome:
    tested, inner = blend([each.probabilities for each in members]), blend([each.inner for each in members])
    return at_operating_point(decide(tested, inner, {}, labels, fold, settings), labels, fold, settings)


def _proposals(members: Sequence[Configuration]) -> Proposals:
    """The trusted learners on one feature set are a team. Any mix of teams is likely; a challenger is not."""
    trusted = np.array([LEARNERS[name.classifier].trusted for name in members])
    sets = np.array([name.feature_set for name in members])
    teams = np.array([trusted & (sets == name) for name in dict.fromkeys(sets[trusted])], float)
    if not 0 < len(teams) <= MOST_TEAMS:
        teams = np.array([trusted if trusted.any() else np.ones(len(members))], float)
    likely = mixes(len(teams)) @ (teams / teams.sum(axis=1, keepdims=True))
    alone = np.eye(len(members))
    challengers = np.vstack([alone, (alone + likely.mean(axis=0)) / 2])
    prior = np.r_[
        np.full(len(likely), (1 - CHALLENGE) / len(likely)),
        np.full(len(challengers), CHALLENGE / len(challengers)),
    ]
    return Proposals(np.vstack([likely, challengers]), prior)
