"""A volume with a mask is measured in its own units, in 3D, whatever grid its file has."""

import math
import tracemalloc

import nibabel
import numpy as np
import pytest
import scipy

import radloom
from radloom import measure
from radloom.images.image import UPRIGHT, Image
from radloom.settings import load
from support.volumes import SPACING, lesion, placed

AXIAL = np.diag([*SPACING, 1])
IBSI = {"features": {"families": ["ibsi"]}}


def same(found, expected, tolerance=1e-9):
    assert found == pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)


def prepare(image, mask, **preprocess):
    return measure.prepare(image, [mask], load({"preprocess": preprocess}))


def positions(image):
    """(slices, rows, columns, 3), in the patient."""
    return nibabel.affines.apply_affine(image.affine, np.moveaxis(np.indices(image.shape), 0, -1))


def test_it_keeps_its_units_and_pools_its_voxels():
    values, mask = lesion()
    found = radloom.extract(*placed((values, mask), np.eye(4)))
    own = values[mask > 0].astype(float)
    for family, names in (("hist", ("mean", "variance")), ("stat", ("mean", "var"))):
        assert [found[f"{family}_{name}"] for name in names] == pytest.approx([own.mean(), own.var()])
    assert found["morph_vol_approx"] == mask.sum() and found["glcm_d1_contrast"] == found["cm_contrast"]
    assert radloom.extract(values.T, mask.T)["hist_mean"] == pytest.approx(own.mean())


@pytest.mark.parametrize("seed", range(6))
def test_the_order_and_direction_of_the_stored_axes_change_no_feature(seed):
    random, arrays = np.random.default_rng(seed), lesion(seed)
    acquired = AXIAL[[*np.roll([0, 1, 2], seed), 3]]
    settings = {"preprocess": {"spacing_mm": 1.3, "interpolation": "cubic"}} if seed > 2 else {}
    turn = np.column_stack([random.permutation(3), random.choice([-1, 1], 3)])
    pair = placed(arrays, acquired)
    same(
        radloom.extract(*(each.as_reoriented(turn) for each in pair), settings),
        radloom.extract(*pair, settings),
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_patients_pose_changes_none_of_ibsis_features(seed):
    random, arrays, pose = np.random.default_rng(seed), lesion(seed), np.eye(4)
    pose[:3, :3] = scipy.stats.ortho_group.rvs(3, random_state=random)  # turned, and perhaps mirrored
    pose[:3, 3] = random.uniform(-200, 200, 3)
    images = [nibabel.Nifti2Image(array, pose @ AXIAL) for array in arrays]
    same(radloom.extract(*images, IBSI), radloom.extract(*placed(arrays), IBSI), 1e-4)


def test_planar_filters_work_in_the_acquired_plane():
    values, mask = lesion()
    layers = np.broadcast_to(values[0, 0], values.shape)  # each acquired slice is flat
    for order in ([0, 1, 2], [0, 2, 1], [2, 0, 1]):
        for region in (mask, None):
            image, outline = placed((layers, mask), AXIAL[[*order, 3]])
            found = radloom.extract(
                image, None if region is None else outline, {"features": {"families": ["dwt", "glcm"]}}
            )
            assert found["dwt_l1_h_variance"] == found["dwt_l1_v_variance"] == 0 < found["glcm_d1_contrast"]


@pytest.mark.parametrize("seed", range(4))
def test_neither_cropping_nor_anything_far_from_the_region_changes_a_feature(seed):
    random, (values, mask) = np.random.default_rng(seed), lesion(seed, (80, 80, 34))
    settings = {"features": {"families": ["ibsi", "hist", "fft", "dwt", "gabor", "margin3d", "margin"]}}
    expected = radloom.extract(*placed((values, mask)), settings)
    cut = tuple(slice(random.integers(most), -1 - random.integers(most)) for most in (9, 9, 4))
    same(radloom.extract(*(each.slicer[cut] for each in placed((values, mask))), settings), expected)
    far = scipy.ndimage.distance_transform_edt(mask == 0, SPACING) > 10
    for other in (3000, np.nan):
        same(
            radloom.extract(*placed((np.where(far, other, values).astype("f4"), mask)), settings),
            expected,
            1e-6,
        )


@pytest.mark.parametrize("interpolation", ["linear", "cubic"])
def test_a_gantry_tilt_changes_no_feature(interpolation):
    """Each slice starts one row further along, so both files hold the same points of the lesion."""
    arrays, tilted = lesion(1, (70, 120, 36)), AXIAL.copy()
    tilted[1, 2] = SPACING[1]
    shifted = [np.dstack([array[:, at : at + 84, at] for at in range(36)]) for array in arrays]
    settings = {"preprocess": {"interpolation": interpolation}}
    same(
        radloom.extract(*placed(shifted, tilted), settings), radloom.extract(*placed(arrays), settings), 1e-6
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("preprocess", [{}, {"spacing_mm": 0.8, "interpolation": "cubic"}])
def test_a_sheared_and_oblique_volume_is_right_in_the_patient(seed, preprocess):
    random = np.random.default_rng(seed)
    shear = np.eye(3) + random.uniform(-0.3, 0.3, (3, 3)) * (np.tri(3, k=-1) if seed % 2 else 1 - np.eye(3))
    image = Image(np.zeros((40, 90, 90)), np.eye(4), "position")
    image.affine[:3, :3] = scipy.stats.ortho_group.rvs(3, random_state=random) @ shear * (1.5, 0.6, 0.6)
    places, slope = positions(image), random.normal(size=3)
    image.values, centre = places @ slope, places[20, 45, 45]
    done = prepare(image, image.regridded(np.linalg.norm(places - centre, axis=3) <= 9), **preprocess)
    steps, inside = done.image.affine[:3, :3], positions(done.image)[done.mask]
    assert steps.T @ steps == pytest.approx(np.eye(3) * preprocess.get("spacing_mm", 1) ** 2)
    assert done.image.values[done.mask] == pytest.approx(inside @ slope, abs=1e-3)
    assert inside.mean(axis=0) == pytest.approx(centre, abs=0.1)
    assert len(inside) * abs(np.linalg.det(steps)) == pytest.approx(4 / 3 * math.pi * 9**3, rel=0.03)


@pytest.mark.parametrize(("interpolation", "order"), [("nearest", 0), ("linear", 1), ("cubic", 3)])
def test_a_chosen_spacing_gives_ibsis_grid_over_the_whole_image(interpolation, order):
    values, mask = (array.T for array in lesion(2, (70, 64, 13)))
    image = Image(values + 0.5, UPRIGHT * [*SPACING[::-1], 1], "position")
    done = prepare(image, image.regridded(mask), spacing_mm=1.53, interpolation=interpolation)
    indices = nibabel.affines.apply_affine(np.linalg.inv(image.affine), positions(done.image))
    sizes, steps = np.ceil(np.multiply(values.shape, SPACING[::-1]) / 1.53), np.divide(1.53, SPACING[::-1])
    on_grid = (indices - (np.subtract(values.shape, 1)) / 2) / steps + (sizes - 1) / 2
    assert np.abs(on_grid - on_grid.round()).max() < 1e-6 and done.image.shape[0] == sizes[0]
    points = np.moveaxis(indices, -1, 0).round(6)
    expected = scipy.ndimage.map_coordinates(image.values, points, order=order, mode="nearest")
    assert np.abs(done.image.values - expected).max() < 1e-3
    assert (done.mask == (scipy.ndimage.map_coordinates(mask * 1.0, points, order=1) >= 0.5)).all()


def test_thickness_shows_in_the_shape():
    disc = np.hypot(*np.indices((40, 40)) - 20) < 10
    for slices in (2, 20):
        mask = np.zeros((40, 40, 24), np.uint8)
        mask[..., 2 : 2 + slices] = disc[..., None]
        found = radloom.extract(*placed((lesion(0, mask.shape)[0], mask)), IBSI)
        assert found["morph_vol_approx"] == pytest.approx(mask.sum() * math.prod(SPACING), rel=0.06)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spacing", [SPACING, (0.45, 0.45, 0.45), (4, 4, 4)])
@pytest.mark.parametrize(
    "voxels", [[(9, 9, 3)], [(9, 9, 3), (10, 10, 4)], [(0, 0, 0)], [(2, 9, 1), (17, 4, 5)]]
)
def test_a_speck_is_measured_with_gaps(voxels, spacing):
    values, mask = lesion(0, (20, 20, 7))
    mask[:] = 0
    mask[tuple(np.transpose(voxels))] = 1
    for preprocess in ({}, {"spacing_mm": 3}):
        found = radloom.extract(*placed((values, mask), np.diag([*spacing, 1])), {"preprocess": preprocess})
        assert values.min() <= found["stat_mean"] <= values.max() and found["morph_volume"] > 0
        assert math.isnan(found["cm_contrast"]) or found["morph_vol_approx"] > 1


def test_one_voxel_has_what_is_defined_for_it():
    values, mask = np.arange(125.0).reshape(5, 5, 5), np.arange(125).reshape(5, 5, 5) == 62
    found = radloom.extract(values, mask, {"features": {"families": ["ibsi", "fft", "dwt"]}})
    expected = {
        "stat_mean": 62,
        "stat_var": 0,
        "morph_volume": 1 / 6,
        "morph_area_mesh": 3**0.5,
        "rlm_sre": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    for name in (
        "cm_contrast",
        "ngt_busyness",
        "morph_pca_flatness",
        "morph_moran_i",
        "fft_slope",
        "dwt_l2_h_mean",
    ):
        assert math.isnan(found[name])


@pytest.mark.parametrize(
    ("side", "message"), [(0.02, "too small.*spacing_mm=0.02"), (50, "too many.*spacing_mm=50")]
)
def test_an_absurd_size_gets_a_spacing_that_works(side, message):
    pair = placed(lesion(0, spacing=(1, 1, 1)), np.diag([side, side, side, 1]))
    with pytest.raises(radloom.RadloomError, match=message):
        radloom.extract(*pair)
    found = radloom.extract(*pair, {"preprocess": {"spacing_mm": side}})
    assert found["morph_vol_approx"] == pytest.approx(pair[1].get_fdata().sum() * side**3)


def test_resegmentation_changes_the_values_that_count_but_not_the_shape():
    values, mask = (array.T for array in lesion())
    for image, region, family in ((values, mask, "morph"), (values[12], mask[12], "shape")):
        own = image[region > 0]
        own = own[own >= -90]
        own = own[np.abs(own - own.mean()) <= 2 * own.std()]
        settings = {"features": {"families": ["hist", "stat", family]}}
        found = radloom.extract(
            image, region, settings | {"preprocess": {"resegment": [-90, None], "outlier_sigma": 2}}
        )
        assert [found["hist_mean"], found["stat_min"], found["stat_max"]] == pytest.approx(
            [own.mean(), own.min(), own.max()]
        )
        assert found["morph_vol_approx" if family == "morph" else "shape_area"] == region.sum()
    with pytest.raises(radloom.RadloomError, match="re-segmentation leaves none"):
        radloom.extract(values, mask, {"preprocess": {"resegment": [900, 1000]}})
    with pytest.raises(radloom.RadloomError, match="has no mask"):
        radloom.extract(values, None, {"preprocess": {"outlier_sigma": 3}})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preprocess": {"resegment": [400, -1000]}}, "low below high"),
        ({"preprocess": {"resegment": [0, 1], "intensity": "robust"}}, "file's own units"),
        ({"features": {"bins": {"count": 8, "width": 25}}}, "either a count or a width"),
        ({"features": {"bins": {"count": 5000}}}, "at most 1024"),
        ({"features": {"bins": {"width": 0.01}}}, "fewer or wider"),
        ({"preprocess": {"spacing_mm": 1}}, "no spacing between its slices"),
    ],
)
def test_a_wrong_setting_says_why(settings, message):
    with pytest.raises(radloom.RadloomError, match=message):
        radloom.extract(*lesion(), settings)


def test_undeclared_padding_beside_the_region_is_air_in_a_file_without_a_unit():
    values, mask = lesion()
    corner = np.indices(values.shape)[0] < 12
    same(
        *(
            radloom.extract(*placed((np.where(corner, fill, values).astype("i2"), mask)))
            for fill in (-3024, -1000)
        )
    )


def test_a_map_that_is_nan_outside_its_mask_is_not_darkened_at_the_border():
    mask = lesion()[1]
    found = radloom.extract(*placed((np.where(mask, 1.5e-3, np.nan), mask)))
    assert [found["stat_min"], found["stat_max"]] == pytest.approx([1.5e-3] * 2)


def test_a_map_is_not_rounded_because_its_region_happens_to_be_whole():
    mask = lesion()[1]
    done = prepare(*placed((np.where(mask, 0, 0.4), mask)))
    assert done.image.values[0] == pytest.approx(0.4)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("family", ["loc", "ih", "szm", "ngt"])
def test_values_beyond_single_precision_never_reach_a_compiled_loop(family):
    values, mask = lesion()
    with pytest.raises(radloom.RadloomError, match="too large to compute with"):
        radloom.extract(*placed((np.where(mask, values, 1e300), mask)), {"features": {"families": [family]}})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nor_does_such_a_value_in_another_slice():
    values, mask = (array.T.astype(float) for array in lesion())
    values[14][mask[14] > 0] = -1e300
    settings = {"preprocess": {"slices": "all", "intensity": "physical"}, "features": {"families": ["szm"]}}
    with pytest.raises(radloom.RadloomError, match="too large to compute with"):
        radloom.extract(values, mask, settings)


def test_lengths_in_pixels_keep_the_proportions_of_the_voxels():
    in_mm, in_pixels = (
        radloom.extract(*placed(lesion()), IBSI | {"preprocess": {"size": "native", "lengths": lengths}})
        for lengths in ("auto", "pixels")
    )
    assert in_pixels["morph_sphericity"] == pytest.approx(in_mm["morph_sphericity"])
    assert in_pixels["morph_diam"] == pytest.approx(in_mm["morph_diam"] / SPACING[0])


def test_grey_levels_and_their_filters_can_still_be_chosen():
    pair = placed(lesion())
    done = prepare(*pair, intensity=[-400, 100])
    assert not done.image.is_physical and done.image.voxel_size == pytest.approx(1)
    in_hu = prepare(*pair).image.values[done.mask].mean()
    assert done.image.values[done.mask].mean() == pytest.approx((in_hu + 400) * 255 / 500, abs=1)
    assert np.median(prepare(*pair, equalize=True, flip=True).image.values[done.mask]) > 240


def test_a_large_volume_is_neither_copied_as_floats_nor_stored():
    values, mask = np.zeros((2, 100, 300, 300), np.int16)
    mask[40:46, 100:120, 100:120] = 1
    image, outline = (Image(array, UPRIGHT * [2, 0.7, 0.7, 1], "position") for array in (values, mask))
    tracemalloc.start()
    done = prepare(image, outline)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done.image.shape == (28, 30, 30) and peak < 4 * values.size
