"""Findings, and how they are set against marks."""

import numpy as np
import pytest

from radloom.cohort.mark import Mark
from radloom.features.tiles.frame import PLACE
from radloom.learning.finder.findings import Finding, Heat
from radloom.report.overlay import MARK, overlay
from radloom.scoring.hits import Looked, froc, judge_maps, top_hits

BOX, CIRCLE = Mark("box", 20, 20, 20, 10), Mark("circle", 70, 70, 20, 20)


def heat(*peaks):
    """Tiles of 5 by 4 pixels over 100 by 80, with peaks as (x, y, height)."""
    tiles = np.array([(x + 2.5, y + 2, 5, 4) for y in range(0, 80, 4) for x in range(0, 100, 5)], PLACE)
    return Heat(
        tiles, np.max([top - np.hypot(tiles["x"] - x, tiles["y"] - y) / 4 for x, y, top in peaks], axis=0)
    )


def test_findings_are_the_peaks_and_not_their_flanks():
    found = heat((20, 60, 1), (80, 20, 4)).findings()
    assert np.array(found)[:, :2] == pytest.approx(np.array([(80, 20), (20, 60)]), abs=1.5)
    assert 1 > found[0].score > found[1].score > 0.5


def test_an_overlay_is_hot_at_the_peak_and_shows_the_marks():
    drawn = np.asarray(overlay(np.full((160, 200), 100.0), (100, 80), heat((80, 20, 4)), [CIRCLE])).astype(
        int
    )
    warmth = (drawn[..., 0] - drawn[..., 2]).clip(0)
    centre = [np.average(axis, weights=warmth) for axis in np.indices(warmth.shape)]
    assert centre == pytest.approx((40, 160), abs=2)
    rows, columns = np.nonzero((drawn == MARK).all(axis=2))
    assert np.hypot(rows - 140, columns - 140) == pytest.approx(20, abs=1.6)


def test_what_lies_inside_each_shape():
    x, y = np.array([(29, 24), (31, 20), (20, 26), (78, 78), (70, 79)], float).T
    assert (BOX.distance(x, y) <= 1).tolist() == [True, False, False, False, False]
    assert (CIRCLE.distance(x, y) <= 1).tolist() == [False, False, False, False, True]
    corner = Mark("outline", 50, 50, 60, 60, [(20, 20), (80, 20), (80, 30), (30, 30), (30, 80), (20, 80)])
    assert (corner.distance(np.array([25.0, 50, 75]), np.array([70.0, 50, 25])) <= 1).tolist() == [
        True,
        False,
        True,
    ]


def test_the_froc_curve_of_a_worked_example():
    images = [
        Looked(
            "ill",
            0,
            [BOX, CIRCLE],
            [Finding(20, 20, 0.9), Finding(50, 50, 0.7), Finding(21, 21, 0.6)],
            0.1,
            False,
        ),
        Looked("ill", 1, [CIRCLE], [Finding(5, 5, 0.8), Finding(70, 70, 0.5)], 0.1, False),
        Looked("ill", 2, [], [Finding(5, 5, 0.99)], 0, False),  # its lesion could be anywhere
        Looked("normal", 3, [], [Finding(5, 5, 0.4)], 0, True),
    ]
    assert np.array(froc(images)) == pytest.approx(
        np.array([(0.9, 0, 1 / 3), (0.5, 2 / 3, 2 / 3), (0, 1, 2 / 3)])
    )
    (hits,) = top_hits(images, 0)
    assert (hits.images, hits.rate.value, hits.above_chance) == (2, 0.5, False)


@pytest.mark.parametrize(("rate", "chance", "least", "most"), [(0.3, 0.3, 0, 0.07), (0.6, 0.1, 0.95, 1)])
def test_maps_are_said_to_beat_chance_only_when_they_do(rate, chance, least, most):
    random, said = np.random.default_rng(0), []
    for seed in range(100):
        places = np.where(random.random(25) < rate, 20, 90)
        images = [
            Looked("ill", at, [BOX], [Finding(x, 20, 0.5)], chance, False) for at, x in enumerate(places)
        ]
        said.append(judge_maps(top_hits(images, seed), True).severity == "info")
    assert least <= np.mean(said) <= most
