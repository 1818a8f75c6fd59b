import numpy as np
import pytest

from radloom import RadloomError
from radloom.learning import splits
from radloom.learning.dataset import Labels
from radloom.learning.settings import EvaluationSettings


def design(labels, parts="", sites="", **settings):
    parts, sites = (np.broadcast_to(values, len(labels.y)) for values in (parts, sites))
    made = splits.design(labels, parts, sites, EvaluationSettings(**settings))
    return made, made.folds(labels, 0)


def single(*sizes):
    return Labels(list("abc")[: len(sizes)], np.repeat(range(len(sizes)), sizes), np.arange(sum(sizes)))


@pytest.mark.parametrize("seed", range(30))
def test_groups_stay_whole_and_every_class_is_trained(seed):
    random = np.random.default_rng(seed)
    classes, patients = 2 + seed % 3, random.integers(14, 50)
    groups = np.repeat(np.arange(patients), random.geometric(0.3, patients))
    y = np.where(
        random.random(len(groups)) < 0.15 * (seed % 2),
        random.integers(classes, size=len(groups)),
        groups % classes,
    )
    made, folds = design(Labels(list("abcd")[:classes], y, groups), seed=seed)
    assert (made.assignment > 0).all()
    assert len({frozenset(tuple(f.test) for f in folds if f.repeat == repeat) for repeat in (1, 2, 3)}) == 3
    for fold in folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert len(fold.train) + len(fold.test) == len(y) and len(set(y[fold.train])) == classes
        assert len(set(zip(groups[fold.train], fold.inner, strict=True))) == len(set(groups[fold.train]))


def test_folds_are_stratified():
    labels = single(80, 20)
    assert {tuple(np.bincount(labels.y[fold.test])) for fold in design(labels)[1]} == {(16, 4)}


def test_too_few_groups_give_fewer_folds_or_an_error():
    made, _ = design(single(20, 3))
    assert made.assignment.max() == 3 and "3 folds, not 5" in made.notes[0]
    with pytest.raises(RadloomError, match="'b' has one independent"):
        design(single(20, 1))


def test_training_images_that_share_a_group_with_the_test_part_are_left_out():
    labels = Labels(["a", "b"], np.arange(10) % 2, np.array([0, 1, 2, 3, 4, 5, 6, 7, 0, 8]))
    made, (fold,) = design(labels, ["train"] * 8 + ["test"] * 2)
    assert (sorted(fold.train), fold.test.tolist()) == (
        list(range(1, 8)),
        [8, 9],
    ) and "1 image" in made.notes[0]


def test_fixed_counts():
    labels = single(7, 31)
    _, folds = design(labels, train_counts={"a": 3, "b": 11}, repeats=20)
    assert {(*np.bincount(labels.y[fold.train]), len(fold.test)) for fold in folds} == {(3, 11, 24)}
    assert len({tuple(fold.test) for fold in folds}) == 20


def test_one_site_left_out():
    sites = np.tile(["x", "y", "z"], 8)
    _, folds = design(single(12, 12), sites=sites, scheme="site")
    assert [(set(sites[fold.test]), len(fold.train)) for fold in folds] == [({site}, 16) for site in "xyz"]


def test_sites_that_add_nothing_and_groups_that_span_sites_are_noted():
    labels = Labels(["a", "b"], np.array([0, 1] * 4 + [0] * 4), np.array([*range(11), 0]))
    notes = design(labels, sites=np.repeat(["x", "y", "z"], 4), scheme="site")[0].notes
    assert notes[1].endswith("nothing to the AUC: z.") and "more than one site: 1." in notes[2]


def test_fixed_counts_never_train_on_the_users_test_part():
    with pytest.raises(RadloomError, match="would ignore your test part"):
        design(single(10, 10), ["train", "test"] * 10, train_counts={"a": 3, "b": 3})


def test_the_users_folds_are_kept_and_a_group_in_two_is_never_on_both_sides():
    groups = np.array([0, *range(11)])
    labels = Labels(["no", "yes"], np.arange(12) % 2, groups)
    parts = np.array(["fold_10", *["fold_2"] * 5, *["fold_10"] * 6], object)
    made, _ = design(labels, parts)
    assert made.assignment.tolist() == [[2] + [1] * 5 + [2] * 6]
    assert [len(part.train) for part in made.parts(labels)] == [6, 4]


def test_what_combat_and_an_operating_point_cannot_do_is_said():
    labels, sites = Labels(["a", "b"], np.arange(40) % 2, np.arange(40)), np.repeat(["x", "y"], 20)
    settings = EvaluationSettings(scheme="site", harmonise="site", operating_point={"specificity": 0.95})
    notes = " ".join(splits.design(labels, np.full(40, ""), sites, settings).notes)
    assert "no fold was harmonised" in notes and "only 10 groups of the class 'a'" in notes
