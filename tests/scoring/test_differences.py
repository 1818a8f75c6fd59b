import numpy as np
import pytest
from scipy import stats

from benchmarks import verdicts
from radloom.learning.dataset import Dataset, Labels
from radloom.scoring.differences import differences, holm


def difference(values, y, groups):
    (row,) = differences(Dataset.of(values[:, None], Labels(["a", "b"], y, groups)), np.arange(len(y)))
    return row


@pytest.mark.parametrize("images", [1, 4])
def test_a_patient_is_one_observation(images):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(30), images)
    values = random.normal(size=30) + 0.8 * (np.arange(30) % 2)
    row = difference(values[groups], groups % 2, groups)
    assert row.p == pytest.approx(stats.mannwhitneyu(values[1::2], values[::2]).pvalue)
    assert (row.means["b"], row.higher_in) == (pytest.approx(values[1::2].mean()), "b")
    pooled = np.sqrt((values[1::2].var(ddof=1) + values[::2].var(ddof=1)) / 2)
    assert row.effect_size == pytest.approx(
        (values[1::2].mean() - values[::2].mean()) / pooled * (1 - 3 / 111)
    )


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])


def test_pairs_get_the_sign_test():
    groups, y = np.repeat(np.arange(40), 2), np.tile([0, 1], 40)
    row = difference(100.0 * groups + y * np.where(groups < 28, 1, -1), y, groups)
    assert row.p == pytest.approx(stats.binomtest(28, 40).pvalue, rel=0.1) and row.higher_in == "b"


@pytest.mark.parametrize("ones", [2, 3, 5])
def test_a_rare_value_in_a_rare_class_is_no_more_significant_than_by_fishers_test(ones):
    everyone = np.arange(150)
    p = difference((everyone < ones) * 1.0, (everyone < 15) * 1, everyone).p
    exact = stats.fisher_exact([[ones, 15 - ones], [0, 135]]).pvalue
    assert exact <= p < 30 * exact


def test_no_direction_is_given_where_images_and_groups_disagree():
    values, groups = np.array([9.0] * 8 + [0, 1, 5, 6, 7]), np.array([0] * 8 + [1, 2, 3, 4, 5])
    row = difference(values, (groups > 2) * 1, groups)
    assert row.means["a"] > row.means["b"] and row.effect_size > 0 and row.higher_in == ""


@pytest.mark.parametrize("design", verdicts.DESIGNS)
def test_the_family_wise_error_with_a_rare_class(design):
    """At a true rate of 3% this passes over 99% of the time, at 10% it passes 3%, and at 15% never."""
    assert sum(verdicts.rare_class(seed, design, columns=30) for seed in range(2000, 2200)) <= 12


def test_a_real_difference_in_a_rare_class_survives_the_adjustment():
    X, y = np.random.default_rng(0).lognormal(size=(150, 500)), (np.arange(150) < 15) * 1
    X[:15, 7] *= 6
    found = differences(Dataset.of(X, Labels(["a", "b"], y, np.arange(150))), np.arange(150))
    assert [item.feature for item in found if item.p_adjusted < 0.05] == ["x7"]
