"""Fits the finder inside one training fold. The pooling is learnt from maps that are themselves held out."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from radloom.base import Array
from radloom.learning.calibration import calibrate
from radloom.learning.dataset import Dataset
from radloom.learning.finder.kinds import normal_classes
from radloom.learning.finder.model import Finder, pool
from radloom.learning.finder.regimes import MOST_LESSONS
from radloom.learning.finder.teaching import Lesson, teach
from radloom.learning.fitting import uncalibrated, unchecked
from radloom.learning.folds import NEVER_HELD, Fold, held_out_folds, inner_folds_keep_every_class
from radloom.learning.logistic import Logistic
from radloom.learning.outcome import Outcome, decide
from radloom.learning.settings import EvaluationSettings

POOLING_C = 0.02  # a strong penalty, since the pooled numbers are much alike


def fit(dataset: Dataset, fold: Fold, settings: EvaluationSettings) -> tuple[Finder, Array]:
    """The finder, and held-out probabilities for the first `max_rows` of its training rows."""
    random = np.random.default_rng([settings.seed, fold.repeat, fold.number])
    labels = dataset.labels
    lessons, groups, kinds = _lessons(dataset, fold)
    rows, inner = fold.training(settings.max_rows)
    y, classifiers, pooled = labels.y[rows], [], {}
    for held in held_out_folds(inner) or [0]:  # with no inner folds, no row is in fold 0
        apart = ~np.isin(groups, labels.groups[fold.train[fold.inner == held]])
        chosen = _some([lesson for lesson, free in zip(lessons, apart, strict=True) if free])
        classifiers.append(classifier := teach(chosen, kinds, random))
        for row in rows[(inner == held) | (inner == NEVER_HELD)].tolist():
            pooled[row] = pool(classifier(dataset.pictures[row].features))

    X = np.array([pooled[row] for row in rows.tolist()], float)
    held_out = np.zeros((len(rows), len(labels.classes)))
    if inner_folds_keep_every_class(y, inner, len(labels.classes)):
        for held in held_out_folds(inner):
            weights, offsets = _pooling(X[inner != held], y[inner != held])
            scored = (inner == held) | (inner == NEVER_HELD)
            held_out[scored] = X[scored] @ weights + offsets
        calibration = calibrate(held_out, y)
    else:
        calibration = uncalibrated(y, settings)
    return Finder(classifiers, *_pooling(X, y), calibration), calibration(held_out)


def evaluate(dataset: Dataset, settings: EvaluationSettings, fold: Fold) -> tuple[Outcome, Finder]:
    finder, inner = fit(dataset, fold, settings)
    probabilities = finder.calibration(finder.scores(dataset[fold.test]))
    return decide(probabilities, inner, {}, dataset.labels, fold, settings), finder


def _lessons(dataset: Dataset, fold: Fold) -> tuple[list[Lesson], Array, int]:
    """The pictures that may teach in this fold, their groups, and how many kinds of lesion they show."""
    labels = dataset.labels
    tested = set(labels.groups[fold.test].tolist())
    teachers = [each for each in dataset.teachers if each.group not in tested and each.fold != fold.number]
    pictures = [*(each.picture for each in teachers), *dataset.pictures[fold.train]]
    names = [*(each.label for each in teachers), *(labels.classes[at] for at in labels.y[fold.train])]
    groups = np.array([*(each.group for each in teachers), *labels.groups[fold.train]])
    marked = [bool(picture.marks) for picture in dataset.pictures[fold.train]]
    normal = normal_classes(labels.classes, names[len(teachers) :], marked)
    abnormal = sorted(set(names) - set(normal))
    kind_of = dict.fromkeys(normal, 0) | {name: kind for kind, name in enumerate(abnormal, 1)}
    lessons = [Lesson(picture, kind_of[name]) for picture, name in zip(pictures, names, strict=True)]
    return lessons, groups, len(abnormal)


def _some(lessons: list[Lesson]) -> list[Lesson]:
    """Bounds the time. They come in a stratified random order, and those with marks teach the most."""
    abnormal = sorted((each for each in lessons if each.kind), key=lambda each: not each.picture.marks)
    normal = [each for each in lessons if not each.kind and not each.picture.marks]
    return abnormal[:MOST_LESSONS] + normal[:MOST_LESSONS]


def _pooling(X: Array, y: Array) -> tuple[Array, Array]:
    """A logistic regression's weights and offsets, with a column for each class."""
    scaler, model = StandardScaler(), Logistic(POOLING_C, balanced=True)
    with unchecked():
        model.fit(scaler.fit_transform(X), y)
    weights = model.weights_ / scaler.scale_[:, None]
    return weights, model.offsets_ - scaler.mean_ @ weights
