"""Cohorts whose true answer is known. The tests run small ones of the same kind."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import Row
from radloom.base import Array
from radloom.learning import splits
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.feature_sets import Configuration
from radloom.learning.fitting import evaluate
from radloom.learning.learners import LEARNERS
from radloom.learning.outcome import at_operating_point
from radloom.learning.selection import CLINICAL, METADATA, SELECTED, select
from radloom.learning.settings import EvaluationSettings
from radloom.parallel import available_cores, parallel_map
from radloom.scoring.measures import Scored, by_class, resample, with_intervals
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Estimate

FRESH = 3000


class Simulated(NamedTuple):
    auc: Estimate  # of `selected`
    naive: float  # of the best configuration
    truth: float  # of the selected models, on the fresh sample


def study(
    X: Array, labels: Labels, sets: int, classifiers: tuple[str, ...], settings: EvaluationSettings
) -> Simulated:
    """`selected`, beside the naive best. Rows of X beyond the labels are a fresh sample, half positive."""
    size = len(labels.y)
    fresh = np.arange(size, len(X))
    folds = splits.design(labels, np.full(size, ""), np.full(size, ""), settings).folds(labels, settings.seed)
    padded = Labels(labels.classes, np.r_[labels.y, fresh % 2], np.r_[labels.groups, fresh])
    datasets = [Dataset.of(part, padded) for part in np.array_split(X, sets, axis=1)]
    candidates = {
        Configuration(name, str(at)): each for at, each in enumerate(datasets) for name in classifiers
    }
    said, truths = {name: [] for name in candidates}, []
    for fold in folds:
        both, tested = replace(fold, test=np.r_[fold.test, fresh]), slice(len(fold.test))
        own = {
            name: evaluate(name.classifier, each, settings, False, both).folds[0]
            for name, each in candidates.items()
        }
        beyond = select(list(own), own, padded, both, settings)[1][SELECTED].probabilities[tested.stop :]
        truths.append(roc_auc_score(fresh % 2, beyond[:, 1]) if len(fresh) else np.nan)
        for name, each in own.items():
            said[name].append(
                replace(each, probabilities=each.probabilities[tested], predicted=each.predicted[tested])
            )
    board = Scoreboard.of_study(labels, folds, list(said), said, settings)
    return Simulated(
        board.row(SELECTED).measures["auc"], board.row(board.best(board.candidates)).auc, np.mean(truths)
    )


def scoreboard(dataset: Dataset, settings: EvaluationSettings) -> Scoreboard:
    """A study of all the columns, with each baseline that has something to see."""
    labels = dataset.labels
    folds = splits.design(labels, np.full(len(dataset), ""), dataset.sites, settings).folds(
        labels, settings.seed
    )
    candidates = [Configuration(name, "all") for name in settings.classifiers]
    baselines = [name for name in (METADATA, CLINICAL) if LEARNERS[name.classifier].sees(dataset).size]
    said = {
        name: [
            at_operating_point(
                evaluate(name.classifier, dataset, settings, False, fold).folds[0], labels, fold, settings
            )
            for fold in folds
        ]
        for name in (*candidates, *baselines)
    }
    return Scoreboard.of_study(labels, folds, candidates, said, settings)


def _labels(groups: Array) -> Labels:
    return Labels(["no", "yes"], groups % 2, groups)


def noise(seed: int, sets: int = 40) -> Simulated:
    X = np.random.default_rng([1, seed]).normal(size=(100, 25 * sets))
    return study(X, _labels(np.arange(100)), sets, ("naive_bayes",), EvaluationSettings(repeats=1, seed=seed))


def twins(seed: int, grouped: bool = True) -> Simulated:
    """Eight near-identical images of each patient, whose label has nothing to do with them."""
    random, patients = np.random.default_rng([2, seed]), np.repeat(np.arange(40), 8)
    X = random.normal(size=(40, 30))[patients] + random.normal(0, 0.05, (320, 30))
    labels = Labels(["no", "yes"], patients % 2, patients if grouped else np.arange(320))
    return study(X, labels, 1, ("knn", "svm_rbf"), EvaluationSettings(repeats=1, seed=seed))


def signal(seed: int, patients: int = 60, images: int = 2, shift: float = 0.5, repeats: int = 3) -> Simulated:
    random, groups = np.random.default_rng([3, seed]), np.repeat(np.arange(patients), images)
    owners = np.r_[groups, patients + np.arange(FRESH)]
    X = 0.8 * random.normal(size=(patients + FRESH, 20))[owners] + 0.6 * random.normal(size=(len(owners), 20))
    X[:, ::4] += shift * (np.r_[groups, len(groups) + np.arange(FRESH)] % 2)[:, None]
    settings = EvaluationSettings(repeats=repeats, seed=seed, tune=False)
    return study(X, _labels(groups), 2, ("naive_bayes", "svm_linear"), settings)


def signal_in_folds(seeds: range, patients: int, images: int, shift: float) -> Iterator[Simulated]:
    """Cross-validation of the difference of class means, which is quick, and whose true AUC is known."""
    groups, blank = np.repeat(np.arange(patients), images), np.full(patients * images, "")
    labels, gap = _labels(groups), shift * (np.arange(20) % 4 == 0)
    parts = list(splits.design(labels, blank, blank, EvaluationSettings(repeats=1)).parts(labels))
    weights = resample(groups, [part.test for part in parts], 0)[:, :501]
    for seed in seeds:
        random, scored, truths = np.random.default_rng([7, seed]), [], []
        X = 0.8 * random.normal(size=(patients, 20))[groups] + 0.6 * random.normal(size=(len(groups), 20))
        X += gap * labels.y[:, None]
        for part in parts:
            no, yes = (X[part.train[labels.y[part.train] == at]].mean(axis=0) for at in (0, 1))
            direction = (yes - no) / np.linalg.norm(yes - no)
            p = expit((X[part.test] - (yes + no) / 2) @ direction)
            scored.append(Scored(part.test, np.column_stack([1 - p, p]), (p > 0.5).astype(int)))
            truths.append(ndtr(direction @ gap / np.sqrt(2)))
        auc = with_intervals({"auc": by_class(scored, labels, weights)["auc"][0]})["auc"]
        yield Simulated(auc, auc.value, np.mean(truths))


def covered(found: Simulated) -> bool:
    return bool(found.auc.low <= found.truth <= found.auc.high)


def run() -> Iterator[Row]:
    cores = available_cores()
    found = list(parallel_map(noise, range(60), cores))
    mean, naive = np.mean([(row.auc.value, row.naive) for row in found], axis=0)
    yield Row(
        "Noise, 40 feature sets: `selected`",
        f"{mean:.3f} (the best scores {naive:.3f})",
        "0.50 ± 0.03",
        abs(mean - 0.5) <= 0.03,
    )
    fooled = np.mean([row.auc.low > 0.5 for row in parallel_map(partial(signal, shift=0), range(300), cores)])
    yield Row("Noise, 60 patients × 2: the interval clears 0.5", f"{fooled:.0%} of 300")
    mean = np.mean([row.auc.value for row in parallel_map(twins, range(60), cores)])
    leaky = twins(0, grouped=False).auc.value
    yield Row(
        "Eight twins per patient: `selected`",
        f"{mean:.3f} (ungrouped: {leaky:.3f})",
        "0.50 ± 0.05",
        abs(mean - 0.5) <= 0.05,
    )
    for patients, images, shift in ((60, 2, 0.5), (40, 1, 1.0), (200, 1, 0.3), (12, 4, 1.0)):
        cohorts = parallel_map(
            partial(signal, patients=patients, images=images, shift=shift), range(150), cores
        )
        share = np.mean(list(map(covered, cohorts)))
        yield Row(
            f"Interval coverage, {patients} patients × {images}, shift {shift}",
            f"{share:.0%} of 150",
            "about 90%",
            share >= 0.88,
        )
