"""Fits one classifier as a study would, without a results folder."""

from radloom.learning.feature_sets import Configuration
from radloom.learning.fitting import evaluate
from radloom.learning.model import Model
from radloom.learning.outcome import average
from radloom.learning.selection import SELECTED, parts_of, select


def fit_model(classifier, dataset, fold, settings):
    name = Configuration(classifier, "all")
    said = {
        part: evaluate(part.classifier, dataset, settings, False, fold).folds[0] for part in parts_of(name)
    }
    said.setdefault(name, average(list(said.values()), dataset.labels, fold, settings))
    selection, headline = select([name], said, dataset.labels, fold, settings)
    columns = dict.fromkeys(said, dataset.columns)
    return Model.restore(selection, said | headline, columns, dataset, fold, settings)


def answers(model, dataset):
    outcome = model.predict(dataset)[SELECTED]
    return outcome.probabilities, outcome.predicted
