"""A DICOM series is one volume, right in the patient, or else a message says why it is not."""

import tracemalloc

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import uid

import radloom
from radloom.errors import BadImage
from support import dicom
from support.dicom import item
from support.series import AXIAL, Series, arranged, decimals, in_space, loaded, scan, without_pixels

VALUES, MASK = scan()
SERIES = Series(VALUES)


def values_of(image, **settings):
    return arranged(loaded(image, **settings)[0], AXIAL)


def test_slices_go_by_position_and_stay_at_16_bits():
    volume, _ = loaded(SERIES.write("ct", names=lambda at: f"{at * 7 % 10}/1.2.840.{at * 3 % 10}"))
    assert volume.values.dtype == np.int16 and volume.unit == "HU"
    assert np.array_equal(volume.values, VALUES) and np.allclose(volume.affine, AXIAL)


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]
)
def test_any_transfer_syntax_gives_the_same_volume(syntax, tmp_path):
    for at, made in enumerate(SERIES.slices()):
        if syntax.is_compressed:
            made.compress(syntax, encoding_plugin="pydicom")
        made.file_meta.TransferSyntaxUID = syntax
        dicom.write(tmp_path / f"ct/{at}", made)
    assert np.array_equal(values_of("ct"), VALUES)


def test_bits_above_the_stored_ones_are_no_part_of_a_value():
    with_overlay = Series(VALUES + np.int16(1 << 13) * MASK)
    assert np.array_equal(values_of(with_overlay.write("ct", BitsStored=12, HighBit=11)), VALUES)


def test_each_slice_has_its_own_rescale():
    slopes, intercepts = [1, 2, 40, 0.25, *[1] * 6], [-1024, 0, 7, -0.5, *[-1000] * 6]
    folder = SERIES.write("ct", RescaleSlope=slopes.__getitem__, RescaleIntercept=intercepts.__getitem__)
    right = (VALUES + 1024) * np.reshape(slopes, (-1, 1, 1)) + np.reshape(intercepts, (-1, 1, 1))
    assert right.max() > 2**15 and np.array_equal(values_of(folder), right)


def test_positions_that_were_rounded_are_no_uneven_gaps():
    affine = AXIAL * [0.25, 1, 1, 1]
    folder = Series(VALUES, affine).write(
        "ct", ImagePositionPatient=lambda at: decimals(in_space(affine, [at, 0, 0]).round(1))
    )
    assert np.array_equal(loaded(folder)[0].values, VALUES)


def ramp(points):
    """Linear in space, so that interpolation can be exact."""
    return points @ [3.0, -5, 8] + 500


@pytest.mark.parametrize("tilt", [0, 0.7])
@pytest.mark.parametrize("heights", [[0, 1, 2, 3, 4, 6, 8, 10, 12, 14], [0, 1.3, 2.1, 3.5, 4.4, 5.9, 7, 8.2]])
def test_uneven_gaps_are_resampled_to_a_true_affine(heights, tilt):
    affine = AXIAL.copy()
    affine[1, 0] = tilt
    indices = np.stack(np.meshgrid(heights, range(8), range(9), indexing="ij"), axis=-1)
    series = Series(np.rint(ramp(nibabel.affines.apply_affine(affine, indices))), affine, heights=heights)
    drawn = (indices[..., 0] > 1.5) & (indices[..., 0] < 6.5) & (indices[..., 1] > 2) & (indices[..., 2] < 5)
    for image in (series.write("ct"), series.enhanced("enhanced")):
        for mask in (series.rtstruct("rs", {"a": drawn}), series.seg("seg", {"a": drawn}), drawn):
            volume, inside = loaded(image, mask)
            places = nibabel.affines.apply_affine(volume.affine, np.moveaxis(np.indices(volume.shape), 0, -1))
            assert np.abs(volume.values - ramp(places)).max() <= 1.01
            assert np.allclose(places[[0, -1], 0, 0, 2], -60 + 2.5 * np.array(heights)[[0, -1]], atol=1e-3)
            distances = np.abs((places[:, 0, 0, 2, None] + 60) / 2.5 - heights)
            clear = np.diff(np.sort(distances)[:, :2])[:, 0] > 0.01  # not half-way between two slices
            assert np.array_equal(inside[clear], drawn[distances.argmin(axis=1)][clear])


def test_a_slice_that_lies_off_the_stacks_line_is_moved_onto_it():
    moved = VALUES.copy()
    moved[4] = np.roll(VALUES[4], -2, axis=1)
    folder = Series(moved).write(
        "ct", ImagePositionPatient=lambda at: decimals(in_space(AXIAL, [at, 0, 2 * (at == 4)]))
    )
    assert np.array_equal(values_of(folder)[..., 2:], VALUES[..., 2:])


@pytest.mark.parametrize(
    ("without", "said"),
    [
        ([4], "missing 1 slice: the gap is 5 mm instead of 2.5 between z = -52.5 and -47.5"),
        ([1], "missing 1 slice"),
        ([8], "missing 1 slice"),
        ([3, 4, 5], "missing 3 slices"),
        ([3, 5], "missing 2 slices"),
    ],
)
def test_a_missing_slice_is_named_and_may_be_filled(without, said):
    SERIES.write("ct", without=without)
    with pytest.raises(BadImage, match=f"ct: .*{said}.*on_missing_slice=interpolate"):
        radloom.extract("ct")
    filled, kept = values_of("ct", on_missing_slice="interpolate"), np.delete(range(10), without)
    assert np.array_equal(filled[kept], VALUES[kept])
    assert np.abs(filled[:, 3, 3] - np.interp(range(10), kept, VALUES[kept, 3, 3])).max() <= 0.51


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ({"EchoTime": 4.9}, {"EchoTime": 7.38}, "TE 7.38 ms"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M"]}, {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, "phase"),
        ({"DiffusionBValue": 0.0}, {"DiffusionBValue": 800.0}, "b 800"),
        ({"TemporalPositionIdentifier": 1}, {"TemporalPositionIdentifier": 2}, "time 2"),
        ({"AcquisitionNumber": 3}, {"AcquisitionNumber": 4}, "acquisition 4"),
        ({"TriggerTime": lambda at: at}, {"TriggerTime": lambda at: 300 + at}, "time 2"),
        (
            {"AcquisitionTime": lambda at: f"1000{at:02}"},
            {"AcquisitionTime": lambda at: f"1002{at:02}"},
            "time 2",
        ),
    ],
)
def test_several_volumes_in_a_series_are_listed_and_one_can_be_chosen(first, second, name):
    Series(VALUES, modality="MR").write("mr", names=lambda at: f"z{at}", **first)
    Series(-VALUES, modality="MR").write("mr", names=lambda at: f"a{at}", **second)
    with pytest.raises(
        BadImage, match=rf"several volumes: \[1\] .*\[2\] {name} \(10 slices\).*--set volume="
    ):
        radloom.extract("mr")
    assert np.array_equal(values_of("mr", volume=1), VALUES)
    assert all(np.array_equal(values_of("mr", volume=choice), -VALUES) for choice in (2, "2", name.upper()))
    with pytest.raises(BadImage, match="`volume` is 3, which does not pick one"):
        loaded("mr", volume=3)


def test_two_scans_that_interleave_are_not_one_stack_but_two_that_adjoin_are():
    SERIES.write("ct", AcquisitionNumber=1)
    Series(-VALUES, heights=np.arange(10) + 0.3).write("ct", names=str, AcquisitionNumber=2)
    assert np.array_equal(values_of("ct", volume="acquisition 1"), VALUES)
    assert np.array_equal(values_of(SERIES.write("steps", AcquisitionNumber=lambda at: at // 4)), VALUES)


def test_the_volumes_of_an_enhanced_file_are_told_apart():
    both = Series(np.concatenate([VALUES, -VALUES]), heights=[*range(10)] * 2, modality="MR")
    order = np.random.default_rng(0).permutation(20)
    both.enhanced("mr", order, lambda at: {"MREchoSequence": [item(EffectiveEchoTime=2.0 + at // 10)]})
    with pytest.raises(BadImage, match=r"\[1\] TE 2 ms \(10 slices\), \[2\] TE 3 ms"):
        loaded("mr")
    assert np.array_equal(values_of("mr", volume=2), -VALUES)


def test_copies_of_slices_and_a_reference_picture_are_left_out_but_a_stray_slice_is_named():
    SERIES.write("ct")
    SERIES.write("ct", names=lambda at: f"IM{at} (1)", without=range(4))
    Series(VALUES[:1], AXIAL[:, [1, 0, 2, 3]]).write("ct", names=lambda _: "first")
    assert np.array_equal(values_of("ct"), VALUES)
    Series(VALUES[:1] + 1).write("ct", names=lambda _: "stray", SOPInstanceUID="1.2.3")
    with pytest.raises(BadImage, match=r"2 slices at some positions \(IM000, stray\).*remove"):
        loaded("ct")


def test_mixed_series_are_listed_and_chosen_by_title_or_by_the_outline(tmp_path):
    arterial = Series(-VALUES, name="Arterial")
    SERIES.write("study", SeriesNumber=3)
    arterial.write("study", names=str, SeriesNumber=2)
    Series(VALUES[:3], name="Topo").write("study/more", ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    dicom.write(tmp_path / "study/report", without_pixels(uid.XRayRadiationDoseSRStorage, Modality="SR"))
    listing = r"2 series: 'CT 2 Arterial' \(10 files\), 'CT 3 Venous' \(10 files\)\..*--set series="
    with pytest.raises(BadImage, match=listing):
        radloom.extract("study")
    with pytest.raises(BadImage, match="matches none of its series"):
        loaded("study", series="delayed")
    assert np.array_equal(values_of("study", series="venous"), VALUES)
    arterial.rtstruct("study/rs", {"GTV": MASK})
    volume, inside = loaded("study", "study")
    assert np.array_equal(volume.values, -VALUES) and np.array_equal(inside, MASK)


def test_slices_that_each_got_a_series_of_their_own_are_still_one_volume():
    assert np.array_equal(values_of(SERIES.write("ct", SeriesInstanceUID=lambda at: f"1.2.{at + 1}")), VALUES)


@pytest.mark.parametrize("kept", [0, 200, 700, -40])
def test_a_damaged_slice_is_named(kept):
    last = SERIES.write("ct", names=lambda at: f"{at}.dcm") / "9.dcm"
    last.write_bytes(last.read_bytes()[:kept])
    with pytest.raises(BadImage, match=r"its file 9\.dcm"):
        loaded("ct")


def test_a_series_takes_little_more_memory_than_its_voxels():
    large = np.zeros((40, 256, 256), np.int16)
    folder = Series(large).write("ct")
    loaded(SERIES.write("small"))
    tracemalloc.start()
    loaded(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * large.nbytes


HALF_LIFE, DOSE, WEIGHT = 6586.2, 3.7e8, 70
AFTER_AN_HOUR = 1000 * WEIGHT / (DOSE * 0.5 ** (3600 / HALF_LIFE))


def pet(drug=(), **changes):
    given = {
        "RadionuclideTotalDose": DOSE,
        "RadionuclideHalfLife": HALF_LIFE,
        "RadiopharmaceuticalStartTime": "090000",
    }
    header = {
        "Units": "BQML",
        "PatientWeight": WEIGHT,
        "DecayCorrection": "START",
        "CorrectedImage": ["DECY", "ATTN"],
        "SeriesDate": "20200301",
        "SeriesTime": "100000",
        "AcquisitionDate": "20200301",
        "AcquisitionTime": lambda at: f"10{at:02}00",
        "RescaleIntercept": 0,
        "RescaleSlope": lambda at: 1.5 + at,
        "RadiopharmaceuticalInformationSequence": [item(**given | dict(drug))],
    }
    return Series(VALUES, modality="PT").write("pet", **header | changes)


RESTAMPED = {
    "SeriesTime": "150000",
    "ActualFrameDuration": 300_000,  # the activity is at its mean after 149.605 s
    "FrameReferenceTime": lambda at: 60_000 * at,
}
ACTIVITY = (VALUES + 1024) * (1.5 + np.arange(10))[:, None, None]


@pytest.mark.parametrize(
    ("drug", "changes", "factor"),
    [
        ({}, {}, AFTER_AN_HOUR),
        ({"RadionuclideTotalDose": 370}, {"PatientWeight": 70_000}, AFTER_AN_HOUR),
        ({}, {"DecayCorrection": "ADMIN"}, 1000 * WEIGHT / DOSE),
        (
            {},
            {"DecayCorrection": "NONE"},
            AFTER_AN_HOUR * 2 ** (60 * np.arange(10)[:, None, None] / HALF_LIFE),
        ),
        (
            {"RadiopharmaceuticalStartTime": "233000"},
            {"SeriesTime": "003000", "AcquisitionTime": "003000"},
            AFTER_AN_HOUR,
        ),
        ({"RadiopharmaceuticalStartDateTime": "19990505090000"}, {}, AFTER_AN_HOUR),
        ({}, {"SeriesTime": "150000", "FrameReferenceTime": lambda at: 60_000 * at}, AFTER_AN_HOUR),
        (
            {"RadiopharmaceuticalStartDateTime": "20200226100000", "RadionuclideHalfLife": 4 * 86_400},
            {},
            2000 * WEIGHT / DOSE,
        ),
        ({}, {"SeriesTime": "100430", "FrameReferenceTime": lambda at: 60_000 * at}, AFTER_AN_HOUR),
        ({}, RESTAMPED | {"Manufacturer": "GE MEDICAL SYSTEMS"}, AFTER_AN_HOUR),
        ({}, RESTAMPED | {"FrameReferenceTime": lambda at: 60_000 * at + 149_605}, AFTER_AN_HOUR),
        ({}, {"Units": "GML", "PatientWeight": None}, 1),
    ],
)
def test_pet_is_in_body_weight_suv(drug, changes, factor):
    volume, _ = loaded(pet(drug, **changes))
    assert volume.unit == "SUV" and np.allclose(volume.values, ACTIVITY * factor, rtol=1e-5)


@pytest.mark.parametrize(("maker", "tag"), [("GE MEDICAL SYSTEMS", 0x0009100D), ("SIEMENS", 0x00711022)])
def test_the_makers_own_start_of_the_scan_comes_before_the_series_time(maker, tag):
    for path in pet(Manufacturer=maker, SeriesTime="094500").iterdir():
        made = pydicom.dcmread(path)
        made.add_new(tag, "DT", "20240707100000.00")  # a date that the anonymiser did not shift
        made.save_as(path)
    assert np.allclose(loaded("pet")[0].values, ACTIVITY * AFTER_AN_HOUR, rtol=1e-5)


def test_an_enhanced_pet_goes_by_its_mapping_to_real_world_values():
    def mapping(at):
        unit = [item(CodeValue="g/ml{SUVbw}")]
        to_suv = item(RealWorldValueSlope=0.01 * (at + 1), MeasurementUnitsCodeSequence=unit)
        return {"RealWorldValueMappingSequence": [to_suv]}

    volume, _ = loaded(Series(VALUES, modality="PT").enhanced("pet", each=mapping))
    right = (VALUES + 1024) * 0.01 * np.arange(1, 11)[:, None, None]
    assert volume.unit == "SUV" and np.allclose(volume.values, right)


def test_philips_counts_have_a_factor_of_their_own():
    for path in pet(Units="CNTS").iterdir():
        made = pydicom.dcmread(path)
        made.private_block(0x7053, "Philips PET Private Group", create=True).add_new(0, "DS", "0.0005")
        made.save_as(path)
    assert np.allclose(loaded("pet")[0].values, ACTIVITY * 0.0005)


@pytest.mark.parametrize(
    ("drug", "changes", "cause"),
    [
        ({}, {"PatientWeight": 0}, "no PatientWeight"),
        ({"RadionuclideTotalDose": None}, {}, "no RadionuclideTotalDose"),
        ({"RadiopharmaceuticalStartTime": "120000"}, {}, "injection time"),
        ({"RadionuclideHalfLife": 282_276}, {}, "no date of injection"),
        ({}, {"CorrectedImage": ["DECY"]}, "attenuation"),
        ({}, {"Units": "CNTS"}, "Units are CNTS"),
    ],
)
def test_other_pet_keeps_its_units_and_says_why(drug, changes, cause):
    volume, _ = loaded(pet(drug, **changes))
    assert volume.unit == changes.get("Units", "BQML") and np.array_equal(volume.values, ACTIVITY)
    with pytest.warns(UserWarning, match=f"not SUV, since .*{cause}"):
        radloom.extract("pet", MASK, {"features": {"families": ["hist"]}})


@pytest.mark.parametrize(
    ("name", "volume", "reference"),
    [
        ("mr-sagittal", None, "2_gre_field_mapping_PMUlog.nii"),
        ("mr-philips-enhanced", "magnitude", "Philips_WIP_B0_NS_801_e1.nii"),
        ("mr-philips-enhanced", 2, "Philips_WIP_B0_NS_801_e2_fieldmaphz.nii"),
    ],
)
def test_public_series_equal_dcm2niixs_volumes(name, volume, reference, shared):
    right = nibabel.load(shared / "data/series" / name / "ref" / reference)
    found, _ = loaded(shared / "data/series" / name / "dicom", volume=volume)
    assert np.allclose(arranged(found, right.affine), right.get_fdata(), rtol=1e-6, atol=0.01)
