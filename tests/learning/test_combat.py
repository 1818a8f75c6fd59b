import numpy as np
import pytest

from benchmarks.clinical import at_two_sites
from radloom.learning.combat import fit_combat

SITE = np.repeat([0, 1, 2], [8, 12, 20])
SITES = np.array(["a", "b", "c"], object)[SITE]


def table(seed=0):
    random = np.random.default_rng(seed)
    return (
        random.normal(size=(40, 5)) * random.uniform(0.5, 2, (3, 5))[SITE] + random.normal(size=(3, 5))[SITE]
    )


def test_it_agrees_with_neurocombat():
    """Three rows of what neuroCombat 0.2.12 gives for this table."""
    expected = [
        [0.5496, 0.3671, 1.8339, -0.2786, -0.7386],
        [0.6999, -0.9529, 0.2513, 0.6659, -1.118],
        [2.3562, -0.2206, 0.073, -0.5536, 0.1708],
    ]
    assert fit_combat(table(), SITES)(table(), SITES)[[0, 10, 39]] == pytest.approx(
        np.array(expected), abs=1e-4
    )


@pytest.mark.parametrize("seed", range(5))
def test_units_gaps_and_constants_do_not_matter(seed):
    X, units = table(seed), 10.0 ** np.random.default_rng(seed).integers(-9, 9, 5)
    awkward = np.column_stack([X * units, np.full(40, 0.1), SITE * 7.0, np.full(40, np.nan)])
    corrected = fit_combat(awkward, SITES)(awkward, SITES)
    assert corrected[:, :5] / units == pytest.approx(fit_combat(X, SITES)(X, SITES))
    assert np.ptp(corrected[:, 5:7], axis=0) == pytest.approx(0, abs=1e-9) and np.isnan(corrected[:, 7]).all()
    X[:8, 0] = X[::7, 1] = np.nan
    assert (np.isnan(fit_combat(X, SITES)(X, SITES)) == np.isnan(X)).all()


def test_an_unseen_or_tiny_site_is_left_as_it_is():
    sites = SITES.copy()
    sites[:2], sites[2:6] = "tiny", ""
    combat = fit_combat(X := table(), sites)
    assert combat.sites == ["b", "c"]
    assert (combat(X, sites)[:8] == X[:8]).all() and (combat(X, sites)[8:] != X[8:]).all()


def mean_auc(**cohort):
    return np.mean([at_two_sites(seed, **cohort) for seed in range(6)])


def test_it_removes_a_shift_and_leaves_noise_at_chance_where_the_sites_differ_in_prevalence():
    assert mean_auc(shift=1, effect=0, skew=0.6, harmonise=False) > 0.75
    for shift in (0, 1):
        assert mean_auc(shift=shift, effect=0, skew=0.6, harmonise=True) == pytest.approx(0.5, abs=0.05)


def test_it_keeps_a_true_effect():
    clean = mean_auc(shift=0, effect=0.5, skew=0, harmonise=False)
    assert (
        mean_auc(shift=1, effect=0.5, skew=0, harmonise=True) == pytest.approx(clean, abs=0.04)
        and clean > 0.8
    )
