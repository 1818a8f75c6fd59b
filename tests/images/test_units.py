"""CT and PET keep their units, lengths are millimetres, pixels are square, and NaN is padding."""

import math

import nibabel
import numpy as np
import pytest
import tifffile

import radloom
from radloom import measure
from radloom.features.registry import BUILT_IN
from radloom.images.intensity import for_display
from radloom.images.settings import PreprocessSettings
from radloom.settings import load
from support import dicom
from support.cohorts import disc, texture

SHAPE = (96, 96)
REGION, FIELD = disc(SHAPE, 8, (38, 36)), disc(SHAPE, 47)
BODY = np.where(disc(SHAPE, 34), texture(0, SHAPE).astype(np.int16) - 60, -1000).astype(np.int16)
EVERY_FAMILY = {"features": {"families": list(BUILT_IN)}}


def scan(values, modality="CT", **attributes):
    made = dicom.dataset(values, Modality=modality, **attributes)
    made.save_as("scan.dcm", enforce_file_format=True)
    return measure.read("scan.dcm")


def extracted(image, *arguments):
    """These PETs lack what SUV needs, and a warning must say so."""
    if image.unit == "HU":
        return radloom.extract(image, *arguments)
    with pytest.warns(UserWarning, match="stays in its own units, not SUV"):
        return radloom.extract(image, *arguments)


def test_a_masked_ct_or_pet_is_measured_in_its_own_units():
    ct = scan((BODY + 1024).astype(np.uint16), RescaleSlope=1, RescaleIntercept=-1024)
    found = radloom.extract(ct, REGION)
    assert (found["hist_mean"], found["hist_variance"]) == pytest.approx(
        (BODY[REGION].mean(), BODY[REGION].var())
    )
    counts = (BODY + 1000).astype(np.uint16)
    for header in ({"Units": "BQML"}, {"PhotometricInterpretation": "MONOCHROME1"}):
        pet = scan(counts, "PT", RescaleSlope=2.5, RescaleIntercept=0, **header)
        assert extracted(pet, REGION)["hist_mean"] == pytest.approx(2.5 * counts[REGION].mean())
    assert radloom.extract(scan(BODY, "MR"), REGION) == radloom.extract(BODY, REGION)
    physical = {"preprocess": {"intensity": "physical"}}
    assert radloom.extract(BODY, REGION, physical) == found
    assert radloom.extract(BODY, None, physical)["hist_mean"] == pytest.approx(BODY.mean(), abs=1)


def test_textures_take_equal_bins_over_the_regions_range():
    volume, masks = np.stack([BODY, BODY + 300]), np.stack([REGION] * 2)
    for values, mask in ((BODY, REGION), (volume, masks)):
        low, high = values[mask].min(), values[mask].max()
        levels = np.minimum((values.astype(int) - low) * 32 // (high - low), 31).clip(0).astype(np.uint8)
        settings = {"preprocess": {"intensity": "nominal"}, "features": {"families": ["glcm"]}}
        assert (
            radloom.extract(8 * levels, mask, settings).items() <= radloom.extract(scan(values), mask).items()
        )


def test_ratios_do_not_depend_on_the_units_zero_or_size():
    settings = {"features": {"families": ["glcm", "local", "spots", "lbp", "margin", "layout", "symmetry"]}}
    plain, other = (extracted(scan(values, "PT"), REGION, settings) for values in (BODY, 8 * BODY + 512))
    assert other == pytest.approx(plain, abs=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_far_from_the_region_changes_any_feature(seed):
    random = np.random.default_rng(seed)
    radius, centre, slices = random.uniform(5, 18), tuple(random.uniform(20, 76, 2)), 1 + seed // 6
    mask = np.stack([disc(SHAPE, radius - at, centre) for at in range(slices)]).squeeze()
    values = np.stack([texture([seed, at], SHAPE) for at in range(slices)]).squeeze().astype(np.int16)
    header = {"modality": ("CT", "PT")[seed % 2], "PixelSpacing": [0.7, 0.7] if seed % 3 else [1, 0.5]}
    expected = extracted(scan(values, **header), mask, EVERY_FAMILY)
    far = ~disc(SHAPE, 1.6 * radius + 11, centre)
    for other in (-3024, random.integers(-1000, 3000, values.shape)):
        changed = np.where(far, other, values).astype(np.int16)
        np.testing.assert_equal(extracted(scan(changed, **header), mask, EVERY_FAMILY), expected)


def test_the_field_of_view_changes_no_feature():
    wider = scan(np.pad(BODY, (13, 40), constant_values=-1000))
    assert radloom.extract(wider, np.pad(REGION, (13, 40))) == radloom.extract(scan(BODY), REGION)


def test_a_ct_without_a_mask_has_one_window_that_leaves_padding_out():
    expected = radloom.extract(BODY, None, {"preprocess": {"intensity": [-1000, 400]}})
    for values in (BODY, np.where(FIELD, BODY, -3024)):
        assert radloom.extract(scan(values)) == expected
    near_the_corner = disc(SHAPE, 6, (22, 22))
    padded = scan(np.where(FIELD, BODY, -3024))
    assert radloom.extract(padded, near_the_corner) == radloom.extract(scan(BODY), near_the_corner)


def test_a_working_image_in_its_own_units_can_be_shown():
    stages = {}
    done = measure.prepare(
        scan(BODY), [REGION], load({}), lambda step, values, _: stages.update({step: values})
    )
    assert (done.image.unit, done.facts.intensity_unit, done.middle.shape) == ("HU", "HU", SHAPE)
    for shown in (for_display(done.image), done.middle, *stages.values()):
        assert np.percentile(shown, [0.1, 99.9]) == pytest.approx([0, 255], abs=0.1)


def test_filters_that_need_grey_levels_get_them():
    equalised = measure.prepare(scan(BODY), [REGION], load({"preprocess": {"equalize": True}}))
    assert not equalised.image.is_physical
    with pytest.raises(radloom.RadloomError, match="need grey levels"):
        load({"preprocess": {"equalize": True, "intensity": "physical"}})


def test_the_methods_say_what_auto_did():
    def said(masked, *units):
        return PreprocessSettings().method(masked, colour=False, volumes=False, units=units)

    assert "own units (HU)" in said(True, "HU") and "percentiles" not in said(True, "HU")
    assert "-1000 to 400 HU" in said(False, "HU") and "own units" not in said(False, "BQML")
    assert "CT images were clipped" in said(False, "HU", "") and "Other images were scaled" in said(
        False, "HU", ""
    )


@pytest.mark.parametrize("spacing", [(0.25, 0.25), (0.5, 0.5), (0.5, 0.25), (0.3, 0.7)])
@pytest.mark.parametrize("preprocess", [{}, {"size": 100}, {"spacing_mm": 0.4}])
def test_a_disc_has_its_size_in_millimetres_on_any_grid(spacing, preprocess):
    y, x = np.indices((120, 120)) - 59.7
    image = scan(texture(0, (120, 120)), "MR", PixelSpacing=list(spacing))
    found = radloom.extract(image, np.hypot(y * spacing[0], x * spacing[1]) <= 10, {"preprocess": preprocess})
    assert found["shape_area"] == pytest.approx(100 * math.pi, rel=0.02)
    assert found["shape_perimeter"] == pytest.approx(20 * math.pi, rel=0.06)
    assert found["margin_radius"] == pytest.approx(math.log(10), abs=0.01)
    assert found["shape_eccentricity"] < 0.2 and abs(found["margin_tallness"]) < 0.02


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_family_declares_whether_it_gives_lengths(name):
    settings = {"features": {"families": [name]}}
    fine, coarse = (radloom.extract(scan(BODY, PixelSpacing=[mm, mm]), REGION, settings) for mm in (0.5, 2))
    assert (str(fine) != str(coarse)) == BUILT_IN[name].lengths


def ultrasound(*deltas):
    common = {"RegionSpatialFormat": 1, "PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    doppler = dicom.item(RegionSpatialFormat=3, PhysicalUnitsXDirection=4, PhysicalUnitsYDirection=7)
    regions = [dicom.item(PhysicalDeltaY=down, PhysicalDeltaX=across, **common) for down, across in deltas]
    return {"SequenceOfUltrasoundRegions": [doppler, *regions]}


@pytest.mark.parametrize(
    ("header", "spacing"),
    [
        ({"PixelSpacing": [0.4, 0.2], "ImagerPixelSpacing": [1, 1]}, (0.4, 0.2)),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.4, 0.2]}, (0.4, 0.2)),
        ({"NominalScannedPixelSpacing": [0.4, 0.2]}, (0.4, 0.2)),
        (ultrasound((0.04, 0.02), (0.04, 0.02)), (0.4, 0.2)),
        (ultrasound((0.04, 0.02), (0.01, 0.01)) | {"PixelAspectRatio": [2, 1]}, None),
        ({"PixelAspectRatio": [4, 2]}, None),
    ],
)
def test_dicom_gives_its_pixels_size_or_their_proportions(header, spacing):
    image = scan(BODY, "US", **header)
    done = measure.prepare(image, [REGION], load({}))
    assert image.spacing == spacing and done.facts.spacing_mm == (spacing and 0.2)
    assert done.image.shape == (1, 192, 96) and done.mask.sum() == 2 * REGION.sum()


@pytest.mark.parametrize(
    ("options", "spacing"),
    [
        ({"imagej": True, "resolution": (5, 2.5), "metadata": {"unit": "mm"}}, (0.4, 0.2)),
        ({"imagej": True, "resolution": (0.005, 0.0025), "metadata": {"unit": "micron"}}, (0.4, 0.2)),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "\\u00B5m"}}, (0.001, 0.001)),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 200, "PhysicalSizeY": 400}}, (0.4, 0.2)),
        ({"resolution": (50, 25), "resolutionunit": "centimeter"}, (0.4, 0.2)),
        ({"resolution": (28.35, 28.35), "resolutionunit": "centimeter"}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
    ],
)
def test_tiff_gives_its_pixels_size_but_not_a_print_setting(options, spacing):
    tifffile.imwrite("x.tif", BODY, **options)
    assert measure.read("x.tif").spacing == spacing


def test_a_nifti_whose_sform_was_left_at_one_millimetre_has_its_size_in_pixdim():
    file = nibabel.Nifti1Image(BODY[..., None], np.eye(4))
    file.header["pixdim"][1:4] = [1.5, 2, 10]
    nibabel.save(file, "x.nii")
    assert measure.read("x.nii").spacing == (2, 1.5)


@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_nan_outside_the_region_or_around_the_picture_is_padding(missing):
    values = BODY.clip(-100)
    declared = dicom.dataset(np.where(FIELD, values, -2000))
    declared.add_new("PixelPaddingValue", "SS", -2000)
    declared.save_as("padded.dcm", enforce_file_format=True)
    for mask in (None, REGION):
        assert radloom.extract(np.where(FIELD, values, missing), mask) == radloom.extract("padded.dcm", mask)
    holed = np.where(disc(SHAPE, 2, (60, 60)), missing, values)
    physical = {"preprocess": {"intensity": "physical"}}
    assert radloom.extract(holed, REGION, physical) == radloom.extract(values, REGION, physical)
    for mask, where in ((None, "the picture"), (FIELD, "its mask")):
        with pytest.raises(radloom.RadloomError, match=f"NaN or infinite pixels inside {where}"):
            radloom.extract(holed, mask)
