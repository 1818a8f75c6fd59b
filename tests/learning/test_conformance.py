"""What every learner must do. A new one is tested by being in the table."""

from dataclasses import replace

import numpy as np
import pytest
import sklearn

from radloom.cohort.case import Case
from radloom.cohort.likenesses import Likenesses
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.fitting import assemble, evaluate
from radloom.learning.folds import training_fold
from radloom.learning.learners import CLASSIFIERS, LEARNERS, fitted_parts, needs_tiles
from radloom.learning.settings import EvaluationSettings
from support.models import answers, fit_model

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error::DeprecationWarning")
SETTINGS = EvaluationSettings(trees=30)
ON_COLUMNS = [name for name in LEARNERS if not needs_tiles(name)]  # tests/finder has the others
BUILT = [name for name, learner in LEARNERS.items() if learner.build]
OTHER_SETTINGS = {"trees": 7, "tree_search": "bayesian", "tree_counts": [40], "neighbour_counts": [2]}


def problem(classes=2, shift=2.5, size=160):
    """The features, the metadata and the covariates all tell the class."""
    y = np.arange(size) % classes
    X = np.random.default_rng(0).normal(size=(size, 6)) + shift * (np.eye(6)[y] + np.eye(6)[y + 3])
    labels = Labels(list("abc")[:classes], y, np.arange(size))
    fold = training_fold(1, 1, np.arange(size // 2), np.arange(size // 2, size), labels, 3, 0)
    return replace(Dataset.of(X, labels), metadata=X, covariates=X), fold


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ON_COLUMNS)
def test_it_learns_from_tiny_gappy_features(name, classes):
    dataset, fold = problem(classes, size=240)
    X = np.column_stack([dataset.features * 1e-9, np.ones(len(dataset))])
    X[::13, 0] = np.nan
    dataset = replace(dataset, features=X, metadata=X, covariates=X)
    probabilities, predicted = answers(fit_model(name, dataset, fold, SETTINGS), dataset[fold.test])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.mean(predicted == dataset.labels.y[fold.test]) > 0.85


@pytest.mark.parametrize("name", ON_COLUMNS)
def test_nothing_of_the_test_part_reaches_the_fit(name):
    (dataset, fold), settings = (
        problem(shift=1),
        EvaluationSettings(trees=30, select=3, tree_search="bayesian"),
    )
    before = answers(fit_model(name, dataset, fold, settings), dataset[fold.test])[0]
    dataset.features[fold.test[1:]] = 1e6
    dataset.labels.y[fold.test] = 1 - dataset.labels.y[fold.test]
    assert (answers(fit_model(name, dataset, fold, settings), dataset[fold.test])[0][0] == before[0]).all()


@pytest.mark.parametrize("name", BUILT)
def test_it_declares_its_tuning_and_every_setting_that_it_reads(name):
    (dataset, fold), learner = problem(shift=1), LEARNERS[name]
    assert bool(assemble(name, 6, SETTINGS)[1].grid) == bool(learner.search)
    assert set(learner.settings) <= OTHER_SETTINGS.keys()
    undeclared = {key: value for key, value in OTHER_SETTINGS.items() if key not in learner.settings}
    usual, other = (
        evaluate(name, dataset, settings, True, fold)
        for settings in (SETTINGS, SETTINGS.model_copy(update=undeclared))
    )
    assert (usual.folds[0].probabilities == other.folds[0].probabilities).all() and not other.swept


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name in ON_COLUMNS])
def test_it_is_saved_and_refits_after_an_upgrade(name, tmp_path):
    (dataset, _), settings = problem(shift=1, size=60), EvaluationSettings(trees=20, select=3)
    everyone, new = np.arange(60), dataset.with_features(dataset.features + 0.1)
    model = fit_model(
        name, dataset, training_fold(0, 0, everyone, everyone[:0], dataset.labels, 3, 0), settings
    )
    assert [member.classifier for member in model.members] == list(fitted_parts(name))
    for version in (sklearn.__version__, "0.1"):
        stored, versions = {"evaluation": settings.model_dump()}, {"scikit-learn": version}
        about = saved_model.About(name, "all", dataset.columns, stored, False, False, False, versions)
        cases = [Case(str(at)) for at in everyone]
        for file, data in saved_model.dump(model, about, dataset, everyone, Likenesses.of(cases)):
            (tmp_path / file).write_bytes(data)
        loaded = saved_model.load(tmp_path)
        assert loaded.refitted == (version == "0.1")
        assert answers(loaded.model, new)[0] == pytest.approx(answers(model, new)[0])
