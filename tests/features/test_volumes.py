"""The families on volumes, against plain statements of what they compute."""

import itertools

import numpy as np
import pytest
import pywt
import scipy
import skimage

import radloom
from radloom.features import autocorrelation
from radloom.features.compiled import hull
from radloom.features.families.gabor import GaborOptions
from radloom.features.filterbank import FilterBank
from support.plugins import write_plugin
from support.volumes import lesion, placed


def extract(image, mask, *families, **options):
    return radloom.extract(image, mask, {"features": {"families": families, **options}})


def ragged(seed, dimensions):
    """A few levels, in a mask with holes and several parts."""
    random = np.random.default_rng(seed)
    shape = (6, 9, 8)[-dimensions:]
    return random.integers(1, 5, shape), random.random(shape) < 0.75


def measured(levels, mask, *families, **options):
    settings = {"features": {"families": families, "bins": {"width": 1}, **options}}
    return radloom.extract(levels, mask, settings | {"preprocess": {"intensity": "physical"}})


@pytest.mark.parametrize(("seed", "dimensions"), [(0, 2), (1, 2), (2, 3), (3, 3)])
def test_the_matrices_count_what_a_walk_over_the_voxels_does(seed, dimensions):
    levels, mask = ragged(seed, dimensions)
    found = measured(levels, mask, "ibsi", "glcm", glcm={"distances": [2]})
    held = {tuple(place): levels[tuple(place)] for place in np.argwhere(mask)}
    steps = [step for step in itertools.product((-1, 0, 1), repeat=dimensions) if any(step)]

    def at(place, step, times=1):
        return held.get(tuple(np.add(place, np.multiply(step, times))))

    def contrast(step, times):
        return np.mean(
            [(own - other) ** 2 for place, own in held.items() if (other := at(place, step, times))]
        )

    def run_lengths(step):
        starts = (place for place, own in held.items() if at(place, step, -1) != own)
        return np.array(
            [next(n for n in itertools.count(1) if at(place, step, n) != held[place]) for place in starts]
        )

    zones = skimage.measure.label(levels * mask)
    depths = scipy.ndimage.distance_transform_cdt(np.pad(mask, 1), "taxicab")[(slice(1, -1),) * dimensions]
    around = {place: [other for step in steps if (other := at(place, step))] for place in held}
    apart = {place: abs(held[place] - np.mean(others)) for place, others in around.items() if others}
    share = np.bincount([held[place] for place in apart]) / len(apart)
    expected = {
        "cm_contrast": np.mean([contrast(step, 1) for step in steps]),
        "glcm_d2_contrast": np.mean([contrast(step, 2) for step in steps]),
        "rlm_lre": np.mean([np.mean(run_lengths(step) ** 2) for step in steps]),
        "szm_lze": np.mean(np.bincount(zones[mask])[1:] ** 2),
        "dzm_lde": np.mean(np.square(scipy.ndimage.minimum(depths, zones, range(1, zones.max() + 1)))),
        "ngl_hde": np.mean([(1 + others.count(held[place])) ** 2 for place, others in around.items()]),
        "ngt_coarseness": 1 / sum(share[held[place]] * distance for place, distance in apart.items()),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert ("morph_volume" in found) == (dimensions == 3)


@pytest.mark.parametrize("seed", range(3))
def test_the_mesh_and_its_hull_are_those_of_marching_cubes(seed):
    values, mask = lesion(seed, (30, 30, 30), (1, 1, 1), 9)
    found = extract(values, mask, "morph")
    vertices, faces, *_ = skimage.measure.marching_cubes(mask, 0.5, method="lorensen")
    convex = scipy.spatial.ConvexHull(vertices)
    assert found["morph_area_mesh"] == pytest.approx(
        skimage.measure.mesh_surface_area(vertices, faces), rel=1e-5
    )
    assert found["morph_volume"] == pytest.approx(
        abs(np.linalg.det(vertices[faces].astype(float)).sum()) / 6, rel=1e-3
    )
    assert found["morph_volume"] / found["morph_vol_dens_conv_hull"] == pytest.approx(convex.volume)
    assert found["morph_diam"] == pytest.approx(scipy.spatial.distance.pdist(vertices).max())


def test_the_hull_of_any_scatter_of_voxels_is_qhulls():
    random = np.random.default_rng(0)
    for _ in range(150):
        solid = np.pad(random.random(random.integers(1, 9, 3)) < random.random(), 1)
        solid[1, 1, 1], steps = True, random.uniform(0.2, 2, 3)
        faces = [2 * np.argwhere(solid) + step for step in (*np.eye(3), *-np.eye(3))]
        theirs = scipy.spatial.ConvexHull(every := np.concatenate(faces) * steps)
        points = hull.outermost(solid.view(np.uint8))
        expected = theirs.area, theirs.volume, scipy.spatial.distance.pdist(every[theirs.vertices]).max()
        assert hull.measures(points, hull.hull_faces(points), steps) == pytest.approx(expected)


def test_moran_and_geary_are_their_sums_over_pairs():
    values, mask = lesion(0, (24, 24, 12), radius=5)
    inside, spacing = mask > 0, (0.7, 0.7, 2.0)
    own = values[inside] - values[inside].mean()
    weights = scipy.spatial.distance.squareform(
        1 / scipy.spatial.distance.pdist(np.argwhere(inside) * spacing)
    )
    scale = weights.sum() * (own @ own)
    expected = (
        len(own) * own @ weights @ own / scale,
        (len(own) - 1) * np.sum(weights * (own[:, None] - own) ** 2) / scale / 2,
    )
    assert autocorrelation.moran_and_geary(values[inside], inside, spacing) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("wall", [40, 3])
def test_in_a_large_region_they_are_within_a_ten_thousandth(wall, monkeypatch):
    values, mask = lesion(0, (70, 70, 70), (1, 1, 1), 30)
    inside = (mask > 0) & (scipy.ndimage.distance_transform_edt(mask) <= wall)
    found = autocorrelation.moran_and_geary(values[inside], inside, (1, 1, 1))
    monkeypatch.setattr(autocorrelation, "EXACT_SIDE", 1000)
    exact = autocorrelation.moran_and_geary(values[inside], inside, (1, 1, 1))
    assert found != exact and found == pytest.approx(exact, abs=1e-4)


def test_the_peaks_are_means_over_a_cubic_centimetre():
    values, mask = lesion(1, (30, 30, 12), (1, 1, 1), 4)
    ball = (np.linalg.norm(np.indices((13, 13, 13)) - 6, axis=0) <= 6.2035) * 1.0
    total, count = (
        scipy.signal.fftconvolve(each, ball, "same") for each in (values * 1.0, np.ones(mask.shape))
    )
    means = (total / count)[mask > 0]
    expected = {"loc_peak_loc": means[values[mask > 0].argmax()], "loc_peak_glob": means.max()}
    assert extract(values, mask, "loc") == pytest.approx(expected)


def test_planar_responses_are_pooled_over_the_slices():
    volume = (lesion(0, (40, 48, 5))[0].T + 600) * np.arange(1, 6)[:, None, None]
    settings = {
        "preprocess": {"size": "native", "intensity": "physical"},
        "features": {"families": ["hist", "dwt", "gabor"], "gabor": {"stride": 1}},
    }
    found, planes = radloom.extract(volume, None, settings), volume.astype(np.float32)
    assert found["hist_variance"] == pytest.approx(volume.var())
    assert found["dwt_l1_d_variance"] == pytest.approx(pywt.dwt2(planes, "haar")[1][2].var(), rel=1e-4)
    for scale in (1, 5):
        sigma = GaborOptions().wavelength(scale)
        banks = (FilterBank(plane, np.s_[0:48, 0:40]) for plane in planes)
        bands = np.array([list(bank.magnitudes(1 / sigma, sigma, 8, 1)) for bank in banks])
        for at in range(8):
            ours = [found[f"gabor_s{scale}_o{at + 1}_{name}"] for name in ("mean", "variance")]
            assert ours == pytest.approx([bands[:, at].mean(), bands[:, at].var()], rel=5e-3)


def test_the_spectrum_of_equal_slices_is_that_of_one():
    values, mask = (array[..., 12] for array in lesion())
    settings = {"preprocess": {"intensity": "physical"}, "features": {"families": ["fft"]}}
    stacked = radloom.extract(np.stack([values] * 5), np.stack([mask] * 5), settings)
    assert stacked == pytest.approx(radloom.extract(values, mask, settings), rel=1e-5)


def test_features_against_the_surroundings_do_not_change_with_an_mrs_gain():
    values, mask = lesion()
    plain, scaled = (extract(*placed(((values + 700.5) * gain, mask)), "margin3d") for gain in (1, 3.7))
    assert scaled == pytest.approx(plain, abs=1e-3)
    assert plain["margin3d_far_ratio"] == pytest.approx((360 - 660) / (360 + 660), abs=0.03)
    assert plain["margin3d_relative_p50"] > 1 and plain["margin3d_step"] < 0


def test_a_tiny_unit_changes_no_feature_that_has_none():
    values, mask = lesion()
    plain, tiny = (radloom.extract(*placed(((values + 0.5) * gain, mask))) for gain in (1, 2.0**-20))
    names = [name for name in plain if name.endswith(("entropy", "skewness", "kurt", "slope", "contrast"))]
    assert [tiny[name] for name in names] == pytest.approx([plain[name] for name in names], rel=1e-5)


def test_spikes_show_in_the_margin():
    ball = np.linalg.norm(np.indices((40, 40, 40)) - 20, axis=0) < 9
    spiked = ball.copy()
    spiked[19:22, 19:22, 3:38] = spiked[3:38, 19:22, 19:22] = True
    smooth, rough = (extract(lesion(0, ball.shape)[0], mask, "margin3d") for mask in (ball, spiked))
    assert rough["margin3d_spikes_s2"] > smooth["margin3d_spikes_s2"] + 0.03
    assert smooth["margin3d_widest"] == pytest.approx(np.log(ball[20].sum()))
    assert rough["margin3d_plane_raggedness"] > smooth["margin3d_plane_raggedness"] > np.log(16)


def test_a_plugin_for_planes_runs_on_each_slice_weighted_by_its_area(tmp_path):
    values, mask = (array.T for array in lesion())
    found = extract(values, mask, "hist", plugins=[str(write_plugin(tmp_path))])
    slices = [plane[inside > 0] for plane, inside in zip(values, mask, strict=True) if inside.any()]
    each = [np.percentile(own, 75) for own in slices]
    assert found["spread_high"] == pytest.approx(np.average(each, weights=list(map(len, slices))))
