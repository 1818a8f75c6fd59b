"""Cohorts on which the right verdict is known, and tables in which no feature differs by class."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks import simulations
from benchmarks.measuring import Row
from radloom.base import Array
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.settings import EvaluationSettings
from radloom.parallel import available_cores, parallel_map
from radloom.scoring.differences import differences
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Known
from radloom.scoring.verdict import judge

SITES = 4
# The log odds of the positive class, from the standardised spacing and the site.
CONFOUNDS: dict[str, Callable[[Array, Array], Array]] = {
    "smooth": lambda spacing, site: 1.2 * spacing,
    "non-monotone": lambda spacing, site: 2.5 * (np.abs(spacing) - 0.8),
    "categorical": lambda spacing, site: np.array([-1.5, 0.7, -0.7, 1.5])[site],
}
DESIGNS = ("one image each", "four images each", "smaller positive groups", "mixed groups")
SIZES = (60, 120, 300)
FIRST_SEED = 1000  # the methods were designed on lower ones
USUAL = EvaluationSettings(classifiers=["logistic", "svm_rbf"])


def _metadata(size: int, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Width, height, their ratio, spacing and sites, all at random. Then the spacing and the site alone."""
    width, height = random.integers(200, 600, (2, size))
    spacing, site = random.normal(size=size), random.integers(SITES, size=size)
    columns = [width, height, width / height, 0.8 + 0.1 * spacing, np.eye(SITES)[site]]
    return np.column_stack(columns), spacing, site


def scoreboard(X: Array, y: Array, metadata: Array, settings: EvaluationSettings) -> Scoreboard:
    labels = Labels(["no", "yes"], y, np.arange(len(y)))
    return simulations.scoreboard(replace(Dataset.of(X, labels), metadata=metadata), settings)


def _conclusion(X: Array, y: Array, metadata: Array, settings: EvaluationSettings) -> str:
    return judge(
        scoreboard(X, y, metadata, settings), Known(patients=True, sites=True, files=True)
    ).conclusion


def confounded(seed: int, size: int, confound: str, settings: EvaluationSettings = USUAL) -> str:
    """The conclusion where the features are only noisy copies of the metadata behind the label."""
    random = np.random.default_rng([4, seed, size])
    metadata, spacing, site = _metadata(size, random)
    y = (random.random(size) < expit(CONFOUNDS[confound](spacing, site))).astype(int)
    copied = 2 * np.eye(SITES)[site] if confound == "categorical" else spacing[:, None]
    X = np.tile(copied, 8 // copied.shape[1]) + random.normal(0, 0.3, (size, 8))
    return _conclusion(X, y, metadata, settings)


def genuine(seed: int, size: int, settings: EvaluationSettings = USUAL) -> str:
    """The conclusion where the metadata is noise, beside a signal that a cohort of this size mostly shows."""
    random, y = np.random.default_rng([5, seed, size]), np.arange(size) % 2
    X = random.normal(size=(size, 8))
    X[:, :4] += 5 / np.sqrt(size) * y[:, None]
    return _conclusion(X, y, _metadata(size, random)[0], settings)


def is_vetoed(conclusion: str) -> bool:
    return conclusion not in ("supported", "no better than chance")


def awkward_features(rows: int, columns: int, random: np.random.Generator) -> Array:
    """Half are strongly skewed, and half are mostly zero."""
    X = random.lognormal(0, 1.5, (rows, columns))
    X[:, ::2] *= random.random(X[:, ::2].shape) < random.uniform(0.01, 0.3, X[:, ::2].shape[1])
    return X


def false_discovery(X: Array, y: Array, groups: Array) -> bool:
    """Whether any adjusted p is under 0.05. The labels must have nothing to do with the features."""
    found = differences(Dataset.of(X, Labels(["no", "yes"], y, groups)), np.arange(len(y)))
    return any(item.p_adjusted < 0.05 for item in found)


def rare_class(seed: int, design: str, columns: int = 100) -> bool:
    """A false discovery among 150 groups, 15 of them positive."""
    random, rare = np.random.default_rng([6, seed]), np.arange(150) < 15
    X = awkward_features(150, columns, random)
    if design == "one image each":
        return false_discovery(X, rare.astype(int), np.arange(150))
    groups = np.repeat(np.arange(150), np.where(rare & (design == "smaller positive groups"), 1, 4))
    y = rare[groups]
    if design == "mixed groups":  # some images of these patients are positive, and of no others
        y = (groups < 30) & (random.random(len(groups)) < 0.6)
    return false_discovery(X[groups] * random.lognormal(0, 1.5, X[groups].shape), y.astype(int), groups)


def run() -> Iterator[Row]:
    cores, seeds = available_cores(), range(FIRST_SEED, FIRST_SEED + 30)
    for size in SIZES:
        for confound in CONFOUNDS:
            found = list(parallel_map(partial(confounded, size=size, confound=confound), seeds, cores))
            what = f"Copies of a {confound} confound, {size} patients: supported"
            yield rate(what, [conclusion == "supported" for conclusion in found], 0.1)
        found = list(parallel_map(partial(genuine, size=size), seeds, cores))
        what = (
            f"A signal beside noise metadata, {size} patients ({found.count('supported')} supported): vetoed"
        )
        yield rate(what, list(map(is_vetoed, found)), 0.1)
    seeds = range(FIRST_SEED, FIRST_SEED + 1000)
    for design in DESIGNS:
        errors = list(parallel_map(partial(rare_class, design=design), seeds, cores))
        yield rate(f"Family-wise error, 15 and 135 groups, {design}", errors, 0.05)


def rate(what: str, errors: list[bool], most: float) -> Row:
    return Row(
        what, f"{sum(errors)} of {len(errors):,}", f"under {most:.0%}", sum(errors) < most * len(errors)
    )
