"""What the families mean: known answers, invariances and degenerate images."""

import math

import numpy as np
import pytest
from scipy import ndimage
from skimage import draw, transform

import radloom
from radloom.features.extractor import Extractor
from radloom.features.family import View
from radloom.features.tissue import find_tissue
from radloom.settings import load
from support.cohorts import disc, texture

NATIVE = {"size": "native", "intensity": "nominal"}


def extract(image, mask, *families):
    return radloom.extract(image, mask, {"preprocess": NATIVE, "features": {"families": families or None}})


def shape(mask):
    found = extract(np.zeros(mask.shape, np.uint8), mask, "shape")
    return {name.removeprefix("shape_"): value for name, value in found.items()}


def head(lesion=0):
    organ = disc((128, 128), 50) * (100 + texture(1, (128, 128)) // 16)
    return (organ + lesion * disc((128, 128), 7, (60, 42))).astype(np.uint8)


def test_a_disc():
    found = shape(disc((200, 200), 60))
    assert found["area"] == pytest.approx(math.pi * 60**2, rel=0.005)
    assert found["perimeter"] == pytest.approx(2 * math.pi * 60, rel=0.02)
    assert found["sphericity"] == pytest.approx(1, abs=0.02)
    assert found["nmi"] == pytest.approx(1 / math.sqrt(2 * math.pi), rel=0.002)
    assert 2 ** found["hu_1"] * 1e-12 == pytest.approx(1 / (2 * math.pi), rel=0.002)
    assert found["eccentricity"] < 0.01 and found["solidity"] > 0.98


def test_a_square():
    found = shape(np.pad(np.ones((100, 100), bool), 10))
    assert (found["area"], found["solidity"]) == (10_000, 1)
    assert found["sphericity"] == pytest.approx(math.sqrt(math.pi) / 2, rel=0.015)
    assert found["nmi"] == pytest.approx(1 / math.sqrt(6), rel=0.001)


@pytest.mark.parametrize("angle", [0, 0.5, 1.1])
def test_an_ellipse(angle):
    mask = np.zeros((220, 220), bool)
    mask[draw.ellipse(110, 110, 40, 80, rotation=angle)] = True
    found = shape(mask)
    assert found["eccentricity"] == pytest.approx(math.sqrt(3) / 2, rel=0.005)
    assert found["perimeter"] == pytest.approx(math.pi * (360 - math.sqrt(200 * 280)), rel=0.02)


@pytest.mark.parametrize(("angle", "factor", "shift"), [(0, 1, (17, -9)), (0.6, 1, (0, 0)), (2, 1.8, (5, 5))])
def test_shape_ignores_shift_rotation_and_scale(angle, factor, shift):
    corners = np.array([(-60, -40), (70, -55), (20, 0), (45, 75), (-35, 30)])
    moved = transform.SimilarityTransform(scale=factor, rotation=angle, translation=shift)(corners)
    before, after = (shape(draw.polygon2mask((400, 400), points + 200)) for points in (corners, moved))
    for name in before.keys() - {"area", "perimeter"}:
        assert after[name] == pytest.approx(before[name], rel=0.03), name


def test_a_small_lesion_moves_the_tails_and_not_the_mean():
    healthy, ill = (extract(head(lesion), None, "hist", "local", "symmetry", "spots") for lesion in (0, 70))
    assert ill["hist_mean"] == pytest.approx(healthy["hist_mean"], rel=0.02)
    assert ill["local_intensity_s2_p999"] - healthy["local_intensity_s2_p999"] > 0.35
    assert ill["symmetry_s2_p999"] - healthy["symmetry_s2_p999"] > 2
    assert ill["spots_bright2_share"] == 1 > healthy["spots_bright2_share"]


def test_margin_tells_sharp_from_blurred_and_round_from_spiky():
    mask = disc((160, 160), 35)
    sharp, blurred = (
        extract(ndimage.gaussian_filter(150 - 90.0 * mask, sigma).astype(np.uint8), mask, "margin")
        for sigma in (0.5, 7)
    )
    assert sharp["margin_fine_step"] > blurred["margin_fine_step"] + 1
    assert sharp["margin_far_ratio"] == pytest.approx(math.log(155 / 65), abs=0.03)
    y, x = np.indices(mask.shape) - 80
    star = extract(texture(0, mask.shape), np.hypot(y, x) < 35 + 10 * np.cos(7 * np.arctan2(y, x)), "margin")
    assert (star["margin_notches_2"] ** 2, sharp["margin_notches_10"]) == pytest.approx((7, 0))


def test_lbp_and_layout_have_known_answers():
    ramp = np.tile(np.linspace(100, 250, 64), (64, 1)).astype(np.uint8)
    found = extract(ramp, None, "lbp", "layout")
    assert found["lbp_r2_3"] ** 2 > 0.95  # the three neighbours to the right are brighter
    assert (
        found["layout_r1_c4_intensity"] > found["layout_r1_c1_intensity"] == found["layout_r4_c1_intensity"]
    )


def test_tissue_leaves_out_a_burnt_in_label():
    labelled = head()
    labelled[3:12, 2:30] = 255
    view = View.of(labelled.astype(np.float32))
    core = find_tissue(view).core_at(view.box)
    assert core[disc(core.shape, 33)].all() and not core[~disc(core.shape, 50)].any()


@pytest.mark.parametrize("image", [texture(0, (90, 70)), np.zeros((90, 70))], ids=["all tissue", "blank"])
def test_an_image_without_an_outline_is_all_tissue(image):
    assert find_tissue(View.of(image.astype(np.float32))).core.all()


@pytest.mark.parametrize("seed", range(24))
def test_no_feature_is_ever_nan(seed):
    random = np.random.default_rng(seed)
    size = tuple(random.choice([9, 12, 31, 140], 2))
    spike = np.zeros(size)
    spike[4, 4] = 1e6
    image = [np.full(size, 7.0), spike, random.normal(size=size), random.integers(0, 2, size)][seed % 4]
    mask = [None, np.ones(size), disc(size, 6, (4, 4))][seed % 3]
    assert np.isfinite(list(radloom.extract(image, mask).values())).all()


def test_a_flat_region_has_the_stated_values():
    found = extract(np.full((20, 20), 80, np.uint8), None)
    names = ("hist_skewness", "hist_kurtosis", "glcm_d1_imc1", "glcm_d1_imc2", "gabor_s1_o1_entropy")
    assert [found[name] for name in names] == [0] * 5 and found["glcm_d1_correlation"] == 1


def test_a_tiny_region_is_a_bad_image():
    with pytest.raises(radloom.RadloomError, match="too small for the glcm family"):
        extract(texture(0), disc((48, 48), 0.1, (9, 9)), "glcm")


def test_far_pixels_do_not_matter_to_a_mask():
    image, mask = texture(5, (400, 400)), disc((400, 400), 30, (160, 168))
    small = extract(image[32:300, 32:300], mask[32:300, 32:300])
    assert small == pytest.approx(extract(image, mask), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("masked", [False, True])
def test_every_column_has_a_description_of_its_own(masked):
    columns = Extractor(load({}).features, masked).columns
    assert len(set(columns.values())) == len(columns) > 400
    assert any(name.startswith("shape") for name in columns) == masked
