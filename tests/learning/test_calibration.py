"""Calibration is learnt on the inner models, and has to hold for the refitted one."""

import numpy as np
import pytest

from radloom.learning import learners
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.folds import training_fold
from radloom.learning.settings import EvaluationSettings
from support.models import answers, fit_model


def recalls(name, sizes, columns, seed):
    """On fresh cases, of classes that lie far apart."""
    random, classes = np.random.default_rng(seed), len(sizes)
    y = np.r_[np.repeat(range(classes), sizes), np.repeat(range(classes), 50)]
    centres = np.array([np.roll(np.arange(columns) % classes, at) for at in range(classes)])
    X, labels = (
        random.normal(size=(len(y), columns)) + 12 * centres[y],
        Labels(list("abc")[:classes], y, np.arange(len(y))),
    )
    train, test = np.split(np.arange(len(y)), [sum(sizes)])
    dataset, fold = Dataset.of(X, labels), training_fold(1, 1, train, test, labels, 3, 0)
    predicted = answers(fit_model(name, dataset, fold, EvaluationSettings(trees=30)), dataset[test])[1]
    return (predicted == y[test]).reshape(classes, -1).mean(axis=1)


@pytest.mark.parametrize("name", [name for name in learners.CLASSIFIERS if not learners.needs_tiles(name)])
def test_classes_far_apart_are_told_apart(name):
    for seed, (sizes, columns) in enumerate([((7, 19), 2), ((17, 16), 6), ((13, 61), 10), ((8, 14, 31), 9)]):
        assert recalls(name, sizes, columns, seed).min() >= 0.96


@pytest.mark.parametrize("sizes", [(4, 13), (7, 19), (11, 10), (13, 31)])
def test_it_holds_under_the_heaviest_penalty(sizes, monkeypatch):
    """There an SVM's offset is arbitrary, and its scale grows with the rows."""
    monkeypatch.setattr(learners, "PENALTIES", [0.001])
    assert all(recalls("svm_linear", sizes, 2, seed).min() == 1 for seed in range(5))
