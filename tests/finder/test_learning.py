"""The finder as a learner."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from radloom.cohort.mark import Mark
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.finder import fitting, tiled
from radloom.learning.finder.classifier import TileClassifier
from radloom.learning.finder.kinds import normal_classes
from radloom.learning.finder.model import Finder
from radloom.learning.finder.tiled import Teacher, Tiled
from radloom.learning.folds import training_fold
from radloom.learning.ranking import inner_auc
from radloom.learning.settings import EvaluationSettings
from radloom.scoring.hits import Looked, judge_maps, top_hits
from support.lesions import circle, tiled_dataset

SETTINGS = EvaluationSettings()


def halves(dataset, trained=None):
    rows = np.arange(len(dataset))
    return training_fold(1, 1, *np.split(rows, [trained or len(rows) // 2]), dataset.labels, 3, 0)


def auc(outcome, dataset, fold):
    return inner_auc(outcome.probabilities, dataset.labels.y[fold.test], np.zeros(len(fold.test), int))


def hit(finder, picture, mark):
    top = finder.look(picture)[1].findings()[0]
    return mark.distance(np.array([top.x]), np.array([top.y]))[0] <= 1


@pytest.mark.parametrize("marked", [True, False])
def test_it_finds_lesions_with_marks_or_from_labels_alone(marked):
    fold = halves(dataset := tiled_dataset(60, marked))
    outcome, finder = fitting.evaluate(dataset, SETTINGS, fold)
    assert auc(outcome, dataset, fold) > 0.95 and outcome.inner_score > 0.9
    assert np.mean(outcome.predicted == dataset.labels.y[fold.test]) > 0.85
    assert np.mean([hit(finder, dataset.pictures[row], circle(row)) for row in fold.test[1::2]]) > 0.85


@pytest.mark.parametrize("marked", [True, False])
def test_it_tells_kinds_of_lesion_apart(marked):
    fold = halves(dataset := tiled_dataset(72, marked, (0, 60, -60), ("normal", "bright", "dark")))
    outcome = fitting.evaluate(dataset, SETTINGS, fold)[0]
    assert np.mean(outcome.predicted == dataset.labels.y[fold.test]) > 0.8


def test_with_shuffled_labels_and_marks_it_scores_chance():
    real, aucs, inner, looked = tiled_dataset(100, True), [], [], []
    for seed in range(6):
        order = np.random.default_rng(seed).permutation(100)
        pictures = [
            Tiled(own.source, other.marks)
            for own, other in zip(real.pictures, real.pictures[order], strict=True)
        ]
        dataset = replace(
            real, labels=replace(real.labels, y=real.labels.y[order]), pictures=np.array(pictures)
        )
        outcome, finder = fitting.evaluate(dataset, SETTINGS, fold := halves(dataset, 40))
        aucs.append(auc(outcome, dataset, fold))
        inner.append(outcome.inner_score)
        for picture in dataset.pictures[fold.test]:
            chance = float((picture.distances <= 1).any(axis=0).mean())
            looked.append(
                Looked("", len(looked), picture.marks, finder.look(picture)[1].findings(), chance, False)
            )
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.08) and np.mean(inner) < 0.6
    note = judge_maps(top_hits(looked, 0), False)
    assert note.severity == "warning" and "not hit the marks more often than chance" in note.text


def test_nothing_of_a_test_image_or_its_patient_reaches_the_fit():
    fold = halves(dataset := tiled_dataset(24, True))
    before = fitting.evaluate(dataset, SETTINGS, fold)[0].probabilities
    dataset.labels.y[fold.test] = 1 - dataset.labels.y[fold.test]
    for row in fold.test:
        dataset.pictures[row] = Tiled(dataset.pictures[row].source, [Mark("box", 30, 30, 50, 50)])
    marked = dataset.pictures[1]
    dataset.teachers = [Teacher(marked, "cyst", fold.test[0]), Teacher(marked, "cyst", -1, fold.number)]
    assert (fitting.evaluate(dataset, SETTINGS, fold)[0].probabilities == before).all()
    dataset.teachers = [Teacher(marked, "cyst", -1)]
    assert (fitting.evaluate(dataset, SETTINGS, fold)[0].probabilities != before).any()


def test_a_teacher_stays_out_of_the_inner_fold_of_its_patient(monkeypatch):
    fold, taught = halves(dataset := tiled_dataset(24, True)), []
    teacher = Teacher(Tiled(dataset.pictures[1].source, [circle(1)]), "cyst", group=0)
    dataset.teachers, teach = [teacher], fitting.teach
    monkeypatch.setattr(
        fitting, "teach", lambda lessons, *rest: taught.append(lessons) or teach(lessons, *rest)
    )
    fitting.fit(dataset, fold, SETTINGS)
    seen = [{id(lesson.picture) for lesson in lessons} for lessons in taught]
    assert [id(teacher.picture) in each for each in seen] == [
        id(dataset.pictures[0]) in each for each in seen
    ]
    assert sum(id(teacher.picture) in each for each in seen) == 2


@pytest.mark.parametrize(
    ("classes", "marked", "normal"),
    [
        (["normal", "tumour"], {"tumour": 9}, {"normal"}),
        (["normal", "tumour"], {"tumour": 9, "normal": 1}, {"normal"}),
        (["benign", "malignant"], {"benign": 9, "malignant": 10}, set()),
        (["benign", "malignant"], {}, {"benign"}),
        (["benign", "malignant", "normal"], {}, {"normal"}),
        (["cyst", "normal", "tumour"], {"tumour": 10}, {"normal"}),
        (["a", "b", "c"], {"a": 2, "b": 2}, {"c"}),
        (["a", "b", "c"], {}, set()),
    ],
)
def test_which_classes_are_background(classes, marked, normal):
    names = [name for name in classes for _ in range(10)]
    has_marks = [at % 10 < marked.get(name, 0) for at, name in enumerate(names)]
    assert set(normal_classes(classes, names, has_marks)) == normal


def test_a_class_without_marks_marks_itself_beside_one_that_has_them():
    fold = halves(dataset := tiled_dataset(72, True, (0, 60, -60), ("normal", "bright", "dark")))
    dataset.pictures[2::3] = [Tiled(picture.source) for picture in dataset.pictures[2::3]]
    finder = fitting.fit(dataset, fold, SETTINGS)[0]
    assert np.mean([hit(finder, dataset.pictures[row], circle(row)) for row in fold.test[2::3]]) > 0.7


def test_a_mark_off_the_tissue_teaches_no_tile_and_a_tiny_one_its_own():
    tiles = tiled_dataset(1, False).pictures[0].source
    x, y = float(tiles["x"][40]), float(tiles["y"][40])
    picture = Tiled(tiles, [Mark("circle", 300, 300, 20, 20), Mark("circle", x + 2, y + 2, 2, 2)])
    assert [each.tolist() for each in picture.lesions] == [[40]]


@pytest.mark.parametrize("marked", [True, False])
def test_two_images_are_enough_to_fit(marked):
    dataset = tiled_dataset(4, marked)
    assert fitting.evaluate(dataset, SETTINGS, halves(dataset))[0].probabilities.sum(axis=1) == pytest.approx(
        1
    )


def test_a_mark_over_the_whole_image_leaves_no_background():
    dataset = tiled_dataset(12, True, (60, -60), ("benign", "malignant"))
    dataset.pictures = np.array(
        [Tiled(each.source, [Mark("box", 64, 48, 128, 96)]) for each in dataset.pictures]
    )
    assert np.isfinite(fitting.evaluate(dataset, SETTINGS, halves(dataset))[0].probabilities).all()


def test_the_gradients_are_those_of_the_loss():
    random = np.random.default_rng(0)
    parts = [random.normal(size=shape) for shape in ((5, 6), 6, (4, 2))]
    X, targets = random.normal(size=(9, 5)), np.eye(3)[np.arange(9) % 3, 1:]

    def loss():
        odds = TileClassifier(*parts)(X)
        return np.mean(np.log1p(np.exp(odds).sum(axis=1)) - (odds * targets).sum(axis=1))

    for part, gradient in zip(parts, TileClassifier(*parts)._gradients(X, targets, 0), strict=True):
        for at in np.ndindex(part.shape):
            before = loss()
            part[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[at], abs=1e-4)


def test_it_is_stored_as_plain_arrays():
    dataset = tiled_dataset(12, True)
    finder = fitting.fit(dataset, halves(dataset), SETTINGS)[0]
    again = Finder.from_arrays(finder.to_arrays("x_"), "x_")
    assert (again.calibration(again.scores(dataset)) == finder.calibration(finder.scores(dataset))).all()


def test_memory_does_not_grow_with_the_images(tmp_path, monkeypatch):
    monkeypatch.setattr(tiled, "MOST_KEPT", 10**6)
    monkeypatch.setattr(fitting, "MOST_LESSONS", 10)
    few, size = tiled_dataset(20, True), 600
    for at, picture in enumerate(few.pictures):
        np.save(tmp_path / f"{at}.npy", picture.source)
    pictures = [Tiled(tmp_path / f"{at % 20}.npy", few.pictures[at % 20].marks) for at in range(size)]
    labels = Labels(few.labels.classes, np.arange(size) % 2, np.arange(size))
    dataset = replace(Dataset.of(np.zeros((size, 1)), labels), pictures=np.array(pictures))
    tracemalloc.start()
    tiled.keep_in_memory(pictures)
    outcome = fitting.evaluate(dataset, SETTINGS, fold := halves(dataset))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert auc(outcome, dataset, fold) > 0.9 and peak < size * pictures[0].features.nbytes / 8
