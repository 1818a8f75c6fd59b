from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import radloom
from radloom.images.preprocess import preprocess
from radloom.images.readers import decode
from radloom.images.readers.npy import from_array
from radloom.images.settings import PreprocessSettings
from support import dicom
from support.cohorts import disc, save, texture

IMAGE, MASK = texture(0, (40, 60)), disc((40, 60), 12, (18, 20))


def work(image, mask=None, **settings):
    picture = from_array(image) if isinstance(image, np.ndarray) else decode(image.read_bytes())
    done = preprocess(picture, [] if mask is None else [from_array(mask)], PreprocessSettings(**settings))
    return SimpleNamespace(
        image=done.image.values[0], mask=None if mask is None else done.mask[0], facts=done.facts
    )


@pytest.mark.parametrize("seed", range(12))
def test_robust_scaling_follows_the_percentiles(seed):
    random = np.random.default_rng(seed)
    image = random.exponential(50, random.integers(5, 300, 2)).round(seed % 3 - 1) * (random.random() - 0.5)
    low, high = np.percentile(image, [0.1, 99.9])
    assert work(image, size="native").image == pytest.approx((image - low) * 255 / (high - low), abs=1e-3)


def test_nominal_leaves_eight_bits_unchanged_and_a_window_clips():
    assert (work(IMAGE, size="native", intensity="nominal").image == IMAGE).all()
    windowed = work(np.array([[-500, 0], [50, 900]], np.int16), size="native", intensity=(0, 100))
    assert windowed.image.tolist() == [[0, 0], [127.5, 255]]


def test_sizes(tmp_path):
    assert work(IMAGE).image.shape == (171, 256) and work(IMAGE, MASK).image.shape == (40, 60)
    assert work(IMAGE, MASK, size=120).mask.sum() == pytest.approx(4 * MASK.sum(), rel=0.03)
    tall = dicom.write(tmp_path / "tall", dicom.dataset(IMAGE, PixelSpacing=[3, 1]))
    assert work(tall, size=60).image.shape == (60, 30) == work(tall, spacing_mm=2).image.shape
    with pytest.raises(radloom.RadloomError, match="no pixel spacing"):
        work(IMAGE, spacing_mm=1)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (90, 45))
    assert work(stripes, size=20, intensity="nominal").image.std() < 6


def test_a_flip_takes_the_mask_along():
    left = IMAGE + np.uint8(60) * MASK
    kept, turned = work(left, MASK, flip=True), work(left[:, ::-1], MASK[:, ::-1], flip=True)
    assert (kept.image == turned.image).all() and (kept.mask == turned.mask).all()
    assert (kept.facts.flipped, turned.facts.flipped) == (False, True)


def test_the_flip_turns_mammograms_one_way(mias):
    films = sorted(mias.glob("*.pgm"))
    flipped = np.array([work(path, size=64, flip=True).facts.flipped for path in films])
    assert np.sum(flipped == (np.arange(1, 323) % 2 == 1)) == 320


def test_enhancement_prefers_a_round_mass_to_a_brighter_line():
    image = 60 + 40 * disc((400, 400), 24, (120, 120)).astype(np.uint8)
    image[300:304], image[:, 360:] = 200, 0
    enhanced = work(image, size="native", intensity="nominal", enhance=True).image
    assert enhanced[120, 120] == pytest.approx(255, abs=1) and enhanced[302, 300] < 150
    assert np.ptp(enhanced[200, 300:360]) < 1  # nothing rings at the black frame


def test_equalising_is_flat_and_keeps_black():
    image = texture(0, (200, 200)) * disc((200, 200), 80)
    equalised = work(image, size="native", equalize=True).image
    assert (equalised[image == 0] == 0).all()
    assert np.percentile(equalised[image > 0], [25, 50, 75]) == pytest.approx([64, 128, 191], abs=5)


def test_a_volume_is_averaged_or_sliced():
    volume = np.stack([texture(at, (40, 60)) for at in range(4)])
    masks = np.stack([disc((40, 60), radius) for radius in (-1, 15, 10, 0.8)])

    def mean(image, mask, slices="all"):
        settings = {
            "preprocess": {"intensity": "nominal", "slices": slices},
            "features": {"families": ["hist", "fft"]},
        }
        return radloom.extract(image, mask, settings)["fft_dc"]  # the last slice is too small for this family

    each = {at: mean(volume[at], masks[at]) for at in (1, 2)}
    assert mean(volume, masks) == pytest.approx((each[1] + each[2]) / 2)
    assert (mean(volume, masks, "largest"), mean(volume, masks, "middle")) == (each[1], each[2])


def test_masks_as_people_save_them(tmp_path):
    white = np.uint8(255) * MASK
    forms = [MASK, white, 0.3 * MASK, np.dstack([white, 0 * white, 0 * white, 0 * white + 255])]
    forms.append(save(tmp_path / "mask.jpg", white, quality=90))
    Image.fromarray(MASK).save(tmp_path / "bits.tif")
    expected = radloom.extract(IMAGE, MASK)
    assert all(radloom.extract(IMAGE, form) == expected for form in [*forms, tmp_path / "bits.tif"])
    assert radloom.extract(IMAGE, 1 + MASK.astype(np.uint8), {"mask_label": 2}) == expected


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (0 * MASK, "mask is empty"),
        (MASK[1:], "mask is 60 x 39"),
        (np.where(MASK[..., None], [253, 231, 36], [68, 1, 84]), "in colours"),
    ],
)
def test_bad_masks(mask, cause):
    with pytest.raises(radloom.RadloomError, match=cause):
        radloom.extract(IMAGE, mask)


@pytest.mark.parametrize("form", ["dicom", "nifti", "coronal nifti"])
def test_the_affine_follows_a_point_through_reading_resizing_and_flipping(form, tmp_path):
    """The bright spot is at row 10 and column 45, so the image is flipped."""
    spot = np.uint8(250) * disc((40, 60), 3, (10, 45))
    if form == "dicom":
        place = {"ImagePositionPatient": [5, -7, 30], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        path = dicom.write(tmp_path / "x", dicom.dataset(spot, PixelSpacing=[2, 0.5], Modality="CT", **place))
        expected = [-(5 + 45 * 0.5), -(-7 + 10 * 2), 30]
    else:
        affine = nibabel.affines.from_matvec(np.diag([-0.5, -2, -2]), [3, 4, 5])
        voxels = spot.T[:, None] if form == "coronal nifti" else spot.T[..., None]
        nibabel.save(nibabel.Nifti1Image(voxels, affine), path := tmp_path / "x.nii")
        expected = nibabel.affines.apply_affine(
            affine, [45, 0, 10] if form == "coronal nifti" else [45, 10, 0]
        )
    source = decode(path.read_bytes())
    done = preprocess(source, [], PreprocessSettings(size=120, flip=True, intensity="robust"))
    centre = ndimage.center_of_mass(done.image.values)
    assert done.facts.flipped and source.unit == ("HU" if form == "dicom" else "")
    assert nibabel.affines.apply_affine(done.image.affine, centre) == pytest.approx(expected, abs=0.05)
    assert done.image.spacing == pytest.approx((2 / 3, 2 / 3))


def test_the_methods_say_what_became_of_colour_and_of_slices():
    said = PreprocessSettings(channel="green").method(masked=False, colour=True, volumes=True)
    assert "channel `green`" in said and "averaged over the slices" in said
    assert "Colour" not in PreprocessSettings().method(masked=False, colour=False, volumes=False)
