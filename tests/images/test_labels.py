"""A mask's values are labels, and a soft mask is cut at half its height."""

import io

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from radloom import measure
from radloom.errors import BadImage, EmptyMask
from radloom.images.regions import region
from radloom.settings import load
from support import dicom, pictures
from support.cohorts import disc, save, texture

SHAPE = (80, 96)
IMAGE, MASK = texture(0, SHAPE), disc(SHAPE, 14, (30, 36))
ONES, WHITE = MASK.astype(np.uint8), np.uint8(255) * MASK
DISTANCE = np.hypot(*(np.indices(SHAPE) - np.reshape([30, 36], (2, 1, 1))))
RINGS = sum(disc(SHAPE, radius, (30, 36)).astype(np.uint8) for radius in (22, 16, 9))


def inside(mask, label=None):
    mask = measure.read(mask)
    return region(measure.read(np.zeros(mask.shape[1:])), [mask], label)[0]


def lossy(values, kind="JPEG", quality=75):
    Image.fromarray(values).save(buffer := io.BytesIO(), kind, quality=quality)
    return np.asarray(Image.open(buffer).convert("L"))


def with_palette(path, indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(np.ravel(colours).tolist())
    picture.save(path)
    return path


@pytest.mark.parametrize(
    "header",
    [
        {"RescaleSlope": 1, "RescaleIntercept": -1024, "Modality": "CT"},
        {"RescaleSlope": 0.37, "RescaleIntercept": 5, "Modality": "PT"},
        {"PhotometricInterpretation": "MONOCHROME1"},
    ],
)
def test_a_dicom_header_does_not_change_labels(header, tmp_path):
    path = dicom.write(tmp_path / "mask", dicom.dataset(RINGS.astype(np.uint16), **header))
    assert (inside(path) == (RINGS > 0)).all() and (inside(path, 2) == (RINGS == 2)).all()


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
@pytest.mark.parametrize("outside", [(0, 0, 0), (68, 1, 84), (255, 255, 255)])
def test_a_palette_does_not_change_labels(suffix, outside, tmp_path):
    path = with_palette(tmp_path / f"m.{suffix}", RINGS, [outside, (200, 0, 0), (0, 0, 0), (0, 90, 0)])
    assert (inside(path) == (RINGS > 0)).all() and (inside(path, 2) == (RINGS == 2)).all()


def test_where_stored_zero_is_not_black_the_outside_lines_the_edges(tmp_path):
    tifffile.imwrite("bool.tif", MASK)  # which tifffile marks as MinIsWhite
    tifffile.imwrite("shown.tif", 255 - WHITE, photometric="miniswhite")
    reordered = with_palette(tmp_path / "m.png", 1 - ONES, [(255, 255, 255), (0, 0, 0)])
    assert all((inside(form) == MASK).all() for form in ("bool.tif", "shown.tif", reordered))
    tifffile.imwrite("half.tif", np.indices(SHAPE)[1] < 48)
    with pytest.raises(BadImage, match="either could be the outside"):
        inside("half.tif")


@pytest.mark.parametrize("stored_as", ["uint8", "int16"])
def test_labels_that_were_scaled_to_fit_are_rounded(stored_as, tmp_path):
    labels = np.minimum(RINGS, 2).astype(float)
    image = measure.read(pictures.nifti(tmp_path / "i.nii", IMAGE))
    nibabel.save(nibabel.Nifti1Image(labels[None], pictures.PLACE, dtype=stored_as), "m.nii")
    mask = measure.read("m.nii")
    assert not (mask.values == 1).any() and (region(image, [mask], 1)[0] == (labels == 1)).all()


def resized(values, how):
    large = Image.fromarray(np.kron(values, np.ones((3, 3), values.dtype)))
    return np.asarray(large.resize(SHAPE[::-1], how))


SOFT = {
    **{f"jpeg {quality}": (lossy(WHITE, quality=quality), 255) for quality in (50, 75, 95, 100)},
    "webp": (lossy(WHITE, "WEBP"), 255),
    "jpeg in 16 bits": (lossy(WHITE).astype(np.uint16) * 257, 65535),
    "jpeg as floats": (lossy(WHITE) / 255, 1),
    "bilinear": (resized(WHITE, Image.Resampling.BILINEAR), 255),
    "lanczos": (resized(WHITE, Image.Resampling.LANCZOS), 255),
    "lanczos floats": (resized(MASK.astype(np.float32), Image.Resampling.LANCZOS), 1),
    "probability": (1 / (1 + np.exp((DISTANCE - 14.01) / 1.5)), 1),
    "percent": (np.rint(100 / (1 + np.exp((DISTANCE - 14) / 1.5))).astype(np.uint8), 100),
    "probability over a floor": (0.1 + 0.8 / (1 + np.exp(DISTANCE - 14.01)), 1),
}


@pytest.mark.parametrize("form", SOFT)
def test_a_soft_mask_is_cut_at_half_its_height(form):
    values, label = SOFT[form]
    assert len(np.unique(values)) > 2
    assert (inside(values) == MASK).all() and (inside(values, label) == MASK).all()
    with pytest.raises(EmptyMask):
        inside(values, 2 * label)


@pytest.mark.parametrize("suffix", ["png", "gif", "tif", "bmp"])
def test_a_mask_that_was_once_lossy_is_soft_in_any_container(suffix, tmp_path):
    assert (inside(save(tmp_path / f"m.{suffix}", lossy(WHITE))) == MASK).all()


def test_a_gentle_slope_and_a_soft_brush_are_soft():
    coarse = np.rint(255 * np.exp(-((DISTANCE / 12) ** 2))).astype(np.uint8)
    blocks = np.kron(coarse, np.ones((6, 6), np.uint8))
    assert (inside(blocks) == (blocks >= 128)).all()
    red = np.full(SHAPE, 255, np.uint8)
    assert (inside(np.dstack([red, 0 * red, 0 * red, SOFT["bilinear"][0]])) == MASK).all()


def label_maps():
    random = np.random.default_rng(0)
    seeds = np.zeros(SHAPE, np.uint8)
    seeds[::4, ::8].flat = np.arange(1, 241)
    sparse = np.where(random.random(SHAPE) < 0.3, seeds, 0)
    nearest = ndimage.distance_transform_edt(sparse == 0, return_distances=False, return_indices=True)
    rim = ndimage.binary_dilation(RINGS > 0) & (RINGS == 0)
    return {
        "rings": RINGS,
        "rings in thirds": 85 * RINGS,
        "floats": RINGS.astype(np.float32),
        "with a void rim": np.where(rim, 255, RINGS),
        "thin rings": sum(disc(SHAPE, radius).astype(np.uint8) for radius in (9, 10, 11, 12)),
        "specks": seeds,
        "an atlas": sparse[tuple(nearest)] * disc(SHAPE, 38),
    }


@pytest.mark.parametrize("form", label_maps())
def test_a_label_map_is_not_soft(form):
    values = label_maps()[form]
    least = int(np.unique(values)[1])
    assert (inside(values) == (values > 0)).all() and (inside(values, least) == (values == least)).all()


def test_a_blurred_label_map_keeps_its_lowest_label_and_cannot_be_picked_from():
    blurred = resized(RINGS.astype(np.float32), Image.Resampling.BILINEAR)
    assert (inside(blurred) == (RINGS > 0)).all()
    assert (inside(lossy(85 * RINGS, quality=90)) == (RINGS > 0)).all()
    with pytest.raises(BadImage, match="several labels that were blurred"):
        inside(blurred, 2)


@pytest.mark.parametrize("form", ["rings", "specks", "an atlas"])
@pytest.mark.parametrize("divisor", [None, 256])
def test_a_label_map_that_was_scaled_to_fractions_keeps_every_label(form, divisor):
    values = label_maps()[form]
    assert (inside(values / (divisor or values.max())) == (values > 0)).all()


def test_a_probability_that_was_rounded_is_still_soft():
    tenths = np.round(np.exp(-((DISTANCE / 30) ** 4)), 1)
    assert (inside(tenths) == (tenths >= 0.5)).all()


@pytest.mark.parametrize(("scale", "offset"), [(1, 1), (1 / 256, 0.01), (4, -501)])
def test_an_image_times_its_mask_selects_the_mask(scale, offset):
    assert (inside((IMAGE.astype(int) * scale + offset) * MASK) == MASK).all()


@pytest.mark.parametrize("quality", [75, 95, 100])
@pytest.mark.parametrize("height", [5, 10, 14, 20])
def test_a_jpeg_of_a_small_label_loses_its_ripples(height, quality, tmp_path):
    path = save(tmp_path / "m.jpg", height * ONES, quality=quality)
    for label in (None, height):
        assert (inside(path, label) != MASK).sum() < (0.06 if quality == 75 else 0.015) * MASK.sum()


@pytest.mark.parametrize("quality", [75, 95, 100])
@pytest.mark.parametrize("values", [ONES, 2 * ONES, RINGS], ids=["1", "2", "1 to 3"])
def test_a_jpeg_of_labels_as_low_as_its_ripples_is_refused(values, quality, tmp_path):
    path = save(tmp_path / "m.jpg", values, quality=quality)
    for label in (None, 1):
        with pytest.raises(BadImage, match=r"JPEG with labels as low as 1 or 2.* as PNG"):
            inside(path, label)


@pytest.mark.parametrize("radii", [(22, 16, 9), (7, 5, 3), (12,)])
@pytest.mark.parametrize("divisor", [None, 255, np.float32(255), 256])
def test_low_labels_inside_a_white_rim_are_kept(radii, divisor):
    labels = sum(disc(SHAPE, radius).astype(np.uint8) for radius in radii)
    labels[ndimage.binary_dilation(labels) & (labels == 0)] = 255
    values = labels / divisor if divisor else labels
    assert (inside(values) == (labels > 0)).all() and (inside(values, 1) == (labels == 1)).all()


def test_a_jpeg_of_several_small_labels_keeps_the_lowest(tmp_path):
    other = disc(SHAPE, 12, (60, 76))
    path = save(tmp_path / "m.jpg", (10 * ONES + 4 * other).astype(np.uint8), quality=100)
    assert (inside(path) == MASK | other).all()
    with pytest.raises(EmptyMask):
        inside(save(tmp_path / "blank.jpg", 0 * ONES))


@pytest.mark.parametrize(
    "values", [IMAGE / 255 * 0.02, IMAGE / 255 * 0.02 * MASK, IMAGE / 255 * 0.3, IMAGE / 100 - 8]
)
def test_a_probability_map_that_is_unlikely_everywhere_is_empty(values):
    with pytest.raises(EmptyMask):
        inside(values)


def test_a_low_mask_that_shows_a_shape_is_not_empty():
    for values in (0.3 * SOFT["probability"][0], SOFT["bilinear"][0] / 255**2, MASK / 255):
        assert (inside(values) == MASK).all()


@pytest.mark.parametrize("share", [0.02, 0.4])
def test_noise_of_one_level_round_a_white_label_is_outside(share):
    noise = np.random.default_rng(0).random(SHAPE) < share
    assert (inside(np.maximum(WHITE, noise)) == MASK).all()


def test_a_dark_shape_on_white_is_a_question():
    with pytest.raises(BadImage, match="dark shape on a light background"):
        inside(255 - WHITE)
    assert (inside(255 - WHITE, 0) == MASK).all() and (inside(255 - WHITE, 255) == ~MASK).all()


def test_nan_in_a_mask_is_outside():
    assert (inside(np.where(MASK, 1, np.nan)) == MASK).all()


@pytest.mark.parametrize("values", [1 + ONES, MASK - 1024.0, np.where(MASK, 1, -1)])
def test_a_mask_that_varies_cannot_cover_everything(values):
    with pytest.raises(BadImage, match="covers the whole image"):
        inside(values)
    assert inside(np.ones(SHAPE)).all()


@pytest.mark.parametrize(("mask", "label"), [(0 * ONES, None), (ONES, 2), (1e-9 * DISTANCE, None)])
def test_an_empty_mask_is_an_error_of_its_own(mask, label):
    with pytest.raises(EmptyMask):
        measure.prepare(IMAGE, [mask], load({"mask_label": label}))
    with pytest.raises(EmptyMask, match=r"^The array: "):
        measure.measure(IMAGE, [mask], load({"mask_label": label}), None)
