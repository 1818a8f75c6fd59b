"""Stratified folds that keep groups whole."""

from dataclasses import dataclass

import numpy as np

from radloom.base import Array
from radloom.learning.dataset import Labels

ATTEMPTS = 30
NEVER_HELD = -1


@dataclass
class Fold:
    repeat: int
    number: int
    train: Array  # ordered so that every prefix is a stratified random sample
    inner: Array  # each training row's inner fold, or NEVER_HELD
    test: Array

    def training(self, most: int) -> tuple[Array, Array]:
        """Up to `most` training rows, in the table's order, and their inner folds."""
        order = np.argsort(self.train[:most])
        return self.train[order], self.inner[order]


def training_fold(
    repeat: int, number: int, train: Array, test: Array, labels: Labels, inner: int, seed: int
) -> Fold:
    random = np.random.default_rng([seed, repeat, number])
    train = random.permutation(train)
    part = labels[train]
    position = np.zeros(len(train))
    for at in range(len(labels.classes)):
        position[part.y == at] = np.linspace(0, 1, np.sum(part.y == at), endpoint=False)
    order = np.argsort(position, kind="stable")
    return Fold(repeat, number, train[order], _inner_folds(part, inner, random)[order], test)


def with_inner_folds(labels: Labels) -> Array:
    """Which rows of a training part can be held out. None can, if the classes have too few groups.

    A class's only group is in every inner training part. The other classes can still be told apart.
    """
    lone = np.array(labels.groups_per_class()) == 1
    free = ~np.isin(labels.groups, labels.groups[lone[labels.y]])
    sizes = [size for size in labels[free].groups_per_class() if size]
    return np.asarray(free & (len(sizes) > 1 and min(sizes) > 1))


def _inner_folds(labels: Labels, most: int, random: np.random.Generator) -> Array:
    free, inner = with_inner_folds(labels), np.full(len(labels.y), NEVER_HELD)
    if free.any():
        folds = min(most, *filter(None, labels[free].groups_per_class()))
        inner[free] = assign_folds(labels[free], folds, random)
    return inner


def held_out_folds(inner: Array) -> list[int]:
    return [fold for fold in np.unique(inner).tolist() if fold != NEVER_HELD]


def inner_folds_keep_every_class(y: Array, inner: Array, classes: int) -> bool:
    """Whether there are inner folds, and each leaves every class to train on."""
    return {len(np.unique(y[inner != at])) for at in held_out_folds(inner)} == {classes}


def assign_folds(labels: Labels, folds: int, random: np.random.Generator) -> Array:
    """Give each group, in random order, to the fold that most lacks its classes.

    scikit-learn's StratifiedGroupKFold sorts the groups, so its repeats can all be the same.
    """
    _, member = np.unique(labels.groups, return_inverse=True)
    shares = np.zeros((member.max() + 1, len(labels.classes)))
    np.add.at(shares, (member, labels.y), 1 / np.bincount(labels.y)[labels.y])
    large = shares.max(axis=1) > 0.5 / folds  # placed first, while there is room to even them out
    tried = []
    for _ in range(ATTEMPTS):
        held, sizes = np.zeros((folds, len(labels.classes))), np.zeros(folds)
        fold_of = np.empty(len(shares), int)
        for group in np.argsort(random.random(len(shares)) - large).tolist():
            fold_of[group] = fold = (held @ shares[group] + sizes).argmin()
            held[fold] += shares[group]
            sizes[fold] += 1e-14  # breaks ties
        present = (held > 0).sum(axis=0)[shares.any(axis=0)]
        tried.append(((present.min(), present.sum()), fold_of))
        if present.min() == folds:
            break
    return np.asarray(max(tried, key=lambda pair: pair[0])[1][member])
