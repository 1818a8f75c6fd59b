"""Folders of DICOM slices become volumes, and folders of pictures stay pictures."""

from pathlib import Path

import numpy as np
import pytest
from pydicom import uid

from radloom import RadloomError
from radloom.cohort.groups import assign_groups
from support import dicom
from support.cohorts import save, texture
from support.exports import LABELS, MASK, PATIENTS, VALUES, found, in_class_folders, said, sheet, table
from support.series import AXIAL, Series, metaimage, without_pixels


@pytest.mark.parametrize(("modality", "keyword"), [("CT", "ImagesInAcquisition"), ("PT", "NumberOfSlices")])
def test_a_series_with_fewer_slices_than_its_header_counts_is_pointed_out(modality, keyword):
    def write(name, without, **header):
        series = Series(VALUES, patient=name, modality=modality)
        series.write(f"in/{name}", without=without, **{keyword: 5}, **header)

    write("whole", ())
    write("reformatted", (4,), ImageType=["DERIVED", "SECONDARY"])
    assert "may be missing" not in said(found(labelled=False))
    write("short", (3, 4))
    cohort = found(labelled=False)
    assert "missing from 1 series, whose headers count more than there are: short (3 of 5)." in said(cohort)
    assert len(cohort.cases) == 3


def test_class_and_patient_folders_give_a_volume_for_each_series():
    in_class_folders()
    cohort = found()
    assert table(cohort) == [(f"{label}/p{at}/ct", label, 5) for at, label in enumerate(LABELS)]
    assert [case.ties.patient for case in cohort.cases] == ["p0", "p1", "p2", "p3"]
    assert len(found(series="none").cases) == 20


def test_series_that_share_a_folder_or_span_two_are_told_by_their_headers():
    for at, (series, label) in enumerate(zip(PATIENTS, LABELS, strict=True)):
        series.write(f"in/{label}", names=lambda number, at=at: f"batch{number // 3}/{number}{at}")
    cohort = found()
    assert table(cohort) == [(f"{label}/batch0/0{at}#series", label, 5) for at, label in enumerate(LABELS)]
    assert len(set(assign_groups(cohort.cases))) == 4


def test_two_series_of_one_patient_stay_together_and_one_kind_can_be_chosen():
    for at, (series, label) in enumerate(zip(PATIENTS, LABELS, strict=True)):
        series.write(f"in/{label}", names=lambda number, at=at: f"v{at}{number}")
        Series(-VALUES, patient=series.patient, name="Arterial").write(
            f"in/{label}", names=lambda number, at=at: f"a{at}{number}"
        )
    cohort = found()
    assert len(cohort.cases) == 8 and len(set(assign_groups(cohort.cases))) == 4
    assert "several series" in said(cohort) and "'CT Arterial' (4), 'CT Venous' (4)" in said(cohort)
    assert [Path(case.first_file).name for case in found(series="arter").cases] == [
        "a00",
        "a10",
        "a20",
        "a30",
    ]
    with pytest.raises(RadloomError, match="matches none of 'CT Arterial', 'CT Venous'"):
        found(series="T2")


def test_slices_of_one_series_in_two_classes_keep_the_whole_cohort_as_slices():
    for at, series in enumerate(PATIENTS):
        series.write(
            "in", names=lambda number, at=at: f"{'yes' if at > 1 and number > 1 else 'no'}/p{at}/{number}"
        )
    cohort = found()
    assert [row[2] for row in table(cohort)] == [1] * 20 and len(set(assign_groups(cohort.cases))) == 4
    assert "an image of its own, since the series of no/p2/0 lies in several classes" in said(cohort)


@pytest.mark.parametrize("listed_by", ["labels", "sheet"])
def test_slices_that_a_sheet_lists_one_by_one_stay_images(listed_by):
    in_class_folders()
    rows = [(path.relative_to("in"), path.parts[1]) for path in Path("in").rglob("IM*")]
    listing = sheet("in/list.csv", "image,label", rows)
    cohort = found(labels=listing) if listed_by == "labels" else found(listing)
    assert [row[2] for row in table(cohort)] == [1] * 20


@pytest.mark.parametrize("heights", [[0], [0, 1, 9, 10, 31], [0, 12, 24]])
def test_picked_slices_stay_images(heights):
    for at, label in enumerate(LABELS):
        Series(VALUES[: len(heights)], patient=f"ID{at}", heights=heights).write(f"in/{label}/p{at}")
    assert len(found().cases) == 4 * len(heights)


def test_a_few_key_slices_stay_images_where_some_patient_has_only_one():
    for at, label in enumerate(LABELS):
        Series(VALUES[: 3 if at else 1], patient=f"ID{at}").write(f"in/{label}/p{at}")
    cohort = found()
    assert len(cohort.cases) == 10 and "do not stack, such as that of no/p0/IM000" in said(cohort)


def test_slices_with_masks_of_their_own_stay_images():
    for folder in in_class_folders():
        for at in range(5):
            save(folder / f"IM{at:03}_mask.png", np.uint8(255) * MASK[2])
    assert table(found())[0] == ("no/p0/ct/IM000", "no", 1, "no/p0/ct/IM000_mask.png")


def test_the_views_of_a_mammogram_stay_images_and_its_reports_are_passed_over():
    for at in range(4):
        ids = {"PatientID": f"ID{at}", "SeriesInstanceUID": f"1.2.{at + 1}"}
        for view in range(2):
            dicom.write(Path(f"in/{at + 70}/{view}"), dicom.dataset(texture(view), Modality="MG", **ids))
        dicom.write(
            Path(f"in/{at + 70}/cad"), without_pixels(uid.MammographyCADSRStorage, Modality="SR", **ids)
        )
    cohort = found(
        labels=sheet("labels.csv", "patient,label", zip(("ID0", "ID1", "ID2", "ID3"), LABELS, strict=True))
    )
    assert [case.label for case in cohort.cases] == ["no"] * 4 + ["yes"] * 4 and "4 reports" in said(cohort)


def test_a_damaged_slice_stays_with_its_series():
    (in_class_folders()[0] / "IM004").write_bytes(bytes(128) + b"DICM")
    assert table(found())[0] == ("no/p0/ct", "no", 5)


def test_pet_that_cannot_be_had_in_suv_gets_a_note():
    Series(VALUES, modality="PT").write("in/pet", Units="BQML")
    assert "not SUV, since it has no PatientWeight: 1 image (pet)" in said(found(labelled=False))


def test_a_detached_header_stands_for_its_voxels_too():
    metaimage("in/x.mhd", VALUES, AXIAL)
    metaimage("in/x_mask.mhd", MASK, AXIAL, compressed=True)
    (case,) = found(labelled=False).cases
    assert case.scans[0].all_files == ["x.mhd", "x.raw", "x_mask.mhd", "x_mask.zraw"]


@pytest.mark.parametrize("series", [lambda at: "", lambda at: f"1.2.{at + 1}"])
def test_single_slices_of_many_people_without_ids_make_no_volume(series):
    for seed, label in enumerate(("no", "yes")):
        heights = np.random.default_rng(seed).uniform(0, 20, 15).tolist()
        Series(np.tile(VALUES, (3, 1, 1)), heights=heights).write(f"in/{label}", SeriesInstanceUID=series)
    assert len(found(patient="none").cases) == 30
