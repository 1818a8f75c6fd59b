"""Cohorts in which it is known whether the images add to the covariates, and what the site does."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.measuring import Row
from benchmarks.simulations import scoreboard
from benchmarks.verdicts import FIRST_SEED, rate
from radloom.base import Array
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.selection import SELECTED
from radloom.learning.settings import EvaluationSettings
from radloom.parallel import available_cores, parallel_map
from radloom.scoring.scores import Known
from radloom.scoring.verdict import SUPPORTED, judge

USUAL = EvaluationSettings(classifiers=["ridge", "svm_rbf"], repeats=1)
# The log odds of the positive class, from the standardised age and the stage.
RISKS: dict[str, Callable[[Array, Array], Array]] = {
    "a trend in age": lambda age, stage: 1.2 * age,
    "a U in age": lambda age, stage: 2.5 * (np.abs(age) - 0.8),
    "age and stage": lambda age, stage: 0.7 * age + np.array([-1.2, 0, 1.2])[stage],
}


def _labelled(X: Array, y: Array) -> Dataset:
    return Dataset.of(X, Labels(["no", "yes"], y, np.arange(len(y))))


def said_to_add(
    seed: int, size: int, risk: str, signal: float = 0, settings: EvaluationSettings = USUAL
) -> bool:
    """Of 60 features, 20 restate two of five covariates. Another 10 tell a `signal` of their own."""
    random = np.random.default_rng([8, seed, size])
    age, own, stage = *random.normal(size=(2, size)), random.integers(3, size=size)
    y = (random.random(size) < expit(RISKS[risk](age, stage) + signal * own)).astype(int)
    covariates = np.column_stack(
        [age, np.eye(3)[stage], random.normal(size=(size, 2)), random.integers(2, size=size)]
    )
    X = random.normal(size=(size, 60))
    X[:, :30] = 0.3 * X[:, :30] + np.repeat(np.column_stack([age, stage, own]), 10, axis=1)
    board = scoreboard(replace(_labelled(X, y), covariates=covariates), settings)
    return judge(board, Known(True, False, False, ("age", "stage"))).conclusion == SUPPORTED


def at_two_sites(seed: int, shift: float, effect: float, skew: float, harmonise: bool) -> float:
    """The AUC where the sites differ by `shift` in every feature, and by `skew` in their prevalence."""
    random, second = np.random.default_rng([9, seed]), np.arange(200) % 2
    y = (random.random(200) < 0.5 + skew * (second - 0.5)).astype(int)
    X = random.normal(size=(200, 50))
    X[:, :10] += effect * y[:, None]
    X = X * (1 + shift * second[:, None] * random.random(50) / 2) + shift * second[:, None] * random.normal(
        size=50
    )
    dataset = replace(_labelled(X, y), sites=np.array(["a", "b"], object)[second])
    settings = USUAL.model_copy(update={"classifiers": ["ridge"], "harmonise": "site" if harmonise else None})
    return scoreboard(dataset, settings).row(SELECTED).auc


def run() -> Iterator[Row]:
    cores, seeds = available_cores(), range(FIRST_SEED, FIRST_SEED + 30)
    for size in (80, 250):
        found = [
            added
            for risk in RISKS
            for added in parallel_map(partial(said_to_add, size=size, risk=risk), seeds, cores)
        ]
        yield rate(f"Features that restate the covariates, {size} patients: said to add", found, 0.07)
    found = list(
        parallel_map(partial(said_to_add, size=250, risk="a trend in age", signal=1.2), seeds, cores)
    )
    yield Row("A signal as strong as age's, 250 patients: said to add", f"{sum(found)} of {len(found)}")
    for what, cohort in {
        "Only the site's shift, with prevalences of 20% and 80%": (1, 0, 0.6),
        "Noise, with those prevalences": (0, 0, 0.6),
        "A true effect, no shift": (0, 0.5, 0),
        "A true effect under a large shift": (3, 0.5, 0),
    }.items():
        raw, harmonised = (
            np.mean([at_two_sites(seed, *cohort, each) for seed in seeds]) for each in (False, True)
        )
        yield Row(f"{what}: AUC without and with ComBat", f"{raw:.3f}; {harmonised:.3f}")
