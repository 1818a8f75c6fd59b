"""The series of a PACS export are paired with their outlines, and with the rows of a sheet."""

import os
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid

from radloom import RadloomError
from radloom.cache.hashes import HashCache
from radloom.cohort import files, identifiers
from radloom.cohort.discover import discover
from radloom.settings import load
from support import dicom
from support.cohorts import save, texture
from support.exports import LABELS, MASK, PATIENTS, VALUES, found, in_class_folders, said, sheet, table
from support.pictures import nifti
from support.series import AXIAL, Series, without_pixels


def pacs_export(flat):
    """Folders and files are numbered, in another order than the patients."""
    numbers = iter(np.random.default_rng(0).permutation(200))
    for at, series in enumerate(PATIENTS):

        def place(part, at=at):
            return Path("in/DICOM") if flat else Path(f"in/DICOM/PA{3 - at}/ST0/SE{part}")

        def name(_=None):
            return f"{next(numbers):08}"

        ids = series.shared
        series.write(place(1), names=name)
        Series(-VALUES, patient=series.patient, name="Lung").write(place(2), names=name)
        Series(VALUES[:2], patient=series.patient, name="Topogram").write(place(3), names=name)
        series.rtstruct(place(4) / name(), {"GTV": MASK, "Cord": ~MASK})
        for part, made in enumerate(
            (
                dicom.dataset(
                    texture(at), Modality="CT", ImageType=["DERIVED", "SECONDARY", "SCREEN SAVE"], **ids
                ),
                dicom.dataset(texture(at), Modality="RTDOSE", **ids),
                without_pixels(uid.XRayRadiationDoseSRStorage, Modality="SR", **ids),
                without_pixels(uid.RawDataStorage, Modality="CT", **ids),
                dicom.dataset(texture(at), Modality="CR", SeriesInstanceUID=f"1.2.{at + 1}", **ids),
            ),
            5,
        ):
            dicom.write(place(part) / name(), made)
    dicom.write(Path("in/DICOMDIR"), without_pixels(uid.MediaStorageDirectoryStorage))
    save(Path("in/viewer/icon.png"), texture(0))
    Path("in/viewer/start.exe").write_bytes(b"MZ")
    return sheet("labels.csv", "Patient ID,label", zip(("id0", "ID1", "ID2", "ID3"), LABELS, strict=True))


@pytest.mark.parametrize("flat", [False, True])
def test_a_pacs_export_works_as_it_is_with_a_sheet_of_patients(flat):
    cohort = found(labels=pacs_export(flat))
    assert len(cohort.cases) == 4
    for case in cohort.cases:
        headers = [pydicom.dcmread(Path("in", name)) for name in case.scans[0].all_files]
        at = int(case.ties.patient[2])
        assert case.label == LABELS[at] and {header.PatientID for header in headers} == {f"ID{at}"}
        assert [header.get("SeriesDescription", header.Modality) for header in headers] == ["Venous"] * 5 + [
            "RTSTRUCT"
        ]
    assert "4 dose maps, 8 localizers, 8 reports, 4 screen captures, 4 single pictures" in said(cohort)
    assert "4 series that no outline was drawn on: 'CT Lung' (4)" in said(
        cohort
    ) and "viewer/icon.png" in said(cohort)
    assert len(found(labels="labels.csv", masks="none").cases) == 8


def test_a_rerun_opens_no_file(monkeypatch, tmp_path):
    monkeypatch.setattr("radloom.cache.hashes.SETTLED_NS", 0)
    settings, opened = load({"labels": pacs_export(flat=False)}), []
    (tmp_path / "in/viewer/start.exe").unlink()

    def run():
        cache = HashCache(
            tmp_path / "hashes.json",
            lambda paths: opened.extend(paths) or identifiers.header_tags(paths),
            identifiers.is_current,
        )
        cohort = discover(Path("in"), settings, True, None, cache)
        cache.save()
        return table(cohort)

    first = run()
    assert len(opened) == 4 * 18
    opened.clear()
    monkeypatch.setattr(files, "_looks_like_image", opened.append)
    assert run() == first and not opened
    assert not any(secret in (tmp_path / "hashes.json").read_text() for secret in ("ID0", "id0", "1.2.826"))


def test_a_patient_without_an_outline_is_named_and_an_outline_of_a_lost_series_still_finds_its_patient():
    folders = in_class_folders()
    for series, folder in zip(PATIENTS[:3], folders, strict=False):
        series.seg(folder.parent / "seg/1.dcm", {"GTV": MASK})
    with pytest.raises(RadloomError, match=r"Only some images have masks.*yes/p3/ct"):
        found()
    Series(VALUES, patient="ID3", name="Lost").rtstruct("in/rs", {"GTV": MASK})
    assert [row[3] for row in table(found())] == [
        "no/p0/seg/1.dcm",
        "no/p1/seg/1.dcm",
        "yes/p2/seg/1.dcm",
        "rs",
    ]


def test_scans_that_an_anonymiser_gave_one_set_of_ids_go_by_their_folders():
    for at, label in enumerate(LABELS):
        series = Series(VALUES, heights=np.arange(5) + 0.01 * at)
        series.write(f"in/{label}/p{at}/ct")
        series.rtstruct(f"in/{label}/p{at}/rs", {"GTV": MASK})
    assert table(found()) == [
        (f"{label}/p{at}/ct", label, 5, f"{label}/p{at}/rs") for at, label in enumerate(LABELS)
    ]


def test_an_outline_goes_to_its_own_patient_where_all_series_have_one_uid(monkeypatch):
    monkeypatch.setattr(Series, "uid", "1.2.3")
    for at, series in enumerate(PATIENTS):
        series.write(f"in/scans/{at}")
        series.rtstruct(f"in/rt/{at}", {"GTV": MASK})
    assert [case.masks for case in found(labelled=False).cases] == [[f"rt/{at}"] for at in range(4)]


@pytest.mark.parametrize("name", ["ct_mask.nii.gz", "mask.nii.gz", "ct/Segmentation.seg.nrrd"])
def test_a_series_takes_a_mask_that_is_named_after_it_or_lies_beside_it_alone(name):
    for folder in in_class_folders():
        nifti(folder.parent / "x.nii.gz", MASK.astype(np.uint8), AXIAL).rename(folder.parent / name)
    assert table(found())[2] == ("yes/p2/ct", "yes", 5, f"yes/p2/{name}")


def test_a_sheets_cell_may_name_a_series_and_its_outline_is_named_or_found():
    for at, series in enumerate(PATIENTS):
        series.write(f"p{at}/study/ct")
        Series(-VALUES, patient=series.patient, name="Lung").write(f"p{at}/study/lung")
        series.rtstruct(f"p{at}/rt/rs.dcm", {"GTV": MASK})
    for image, mask in (
        ("study/ct/", "rt/rs.dcm"),
        ("study/ct", "rt"),
        ("study", "rt"),
        ("study/ct", None),
        ("study", None),
    ):
        rows = [(f"p{at}/{image}", label, f"p{at}/{mask}" if mask else "") for at, label in enumerate(LABELS)]
        case = found(sheet("sheet.csv", "image,label,mask", rows)).cases[3]
        assert case.scans[0].all_files == [*(f"p3/study/ct/IM00{at}" for at in range(5)), "p3/rt/rs.dcm"]
    with pytest.raises(
        RadloomError, match=r"p0/study: it holds 2 series: 'CT Venous' \(5 files\), 'CT Lung'"
    ):
        found("sheet.csv", masks="none")
    shutil.rmtree("p1/study")
    Path("p1/study").mkdir()
    with pytest.raises(RadloomError, match="p1/study: it is a folder with no DICOM slices"):
        found("sheet.csv")


def test_the_pet_and_the_ct_in_a_sheet_share_an_outline_and_joined_outlines_get_a_warning():
    ct = PATIENTS[0]
    ct.write("p0/ct")
    Series(VALUES, patient=ct.patient, name="PET", modality="PT").write("p0/pet")
    ct.rtstruct("p0/rs", {"GTV": MASK})
    listing = sheet("sheet.csv", "image", [("p0/ct",), ("p0/pet",)])
    assert [case.masks for case in found(listing, labelled=False).cases] == [["p0/rs"]] * 2
    ct.seg("p0/seg", {"GTV": MASK})
    assert "2 series have several RTSTRUCT or SEG files" in said(found(listing, labelled=False))


def test_a_sheets_patient_who_has_no_series_is_named_and_so_are_lost_zeros():
    for at in range(4):
        Series(VALUES, patient=f"00{at + 1}").write(f"in/SE{at}")
    ids = ["001", "002", "003", "004"]
    with pytest.raises(RadloomError, match=r"1 patient with no image in the folder: 9\. Add their"):
        found(labels=sheet("labels.csv", "patient,label", zip([*ids, 9], [*LABELS, "no"], strict=True)))
    with pytest.raises(RadloomError, match="A PatientID is 1 with zeros in front"):
        found(labels=sheet("labels.csv", "patient,label", enumerate(LABELS, 1)))


def test_a_sheet_of_labels_may_name_series_by_their_folders():
    in_class_folders()
    rows = [(f"p{at}/ct", label) for at, label in enumerate(LABELS[::-1])]
    assert [row[1:] for row in table(found(labels=sheet("labels.csv", "image,label", rows)))] == [
        (label, 5) for label in LABELS[::-1]
    ]


def test_numbered_folders_and_numbered_patient_ids_are_not_confused():
    for at in range(4):
        Series(VALUES, patient=str(at + 1)).write(f"in/P{at}/{4 - at}")
        Series(VALUES, patient=str(at + 1), name="Lung").write(f"in/P{at}/{(5 - at) % 4 + 1}")
    listing = sheet("labels.csv", "patient,label", enumerate(LABELS, 1))
    assert [case.label for case in found(labels=listing).cases] == ["no"] * 4 + ["yes"] * 4
    with pytest.raises(RadloomError, match="but the two disagree"):
        found(labels=listing, series="venous")
    by_folder = found(labels=listing, series="venous", patient=r"/(\d)/")
    by_header = found(labels=sheet("ids.csv", "PatientID,label", enumerate(LABELS, 1)), series="venous")
    assert (
        [case.label for case in by_header.cases] == LABELS == [case.label for case in by_folder.cases][::-1]
    )


def test_several_outlines_of_one_series_get_a_warning_and_a_sheet_may_name_one():
    for series, folder in zip(PATIENTS, in_class_folders(), strict=True):
        series.seg(folder / "IM000_seg.dcm", {"GTV": MASK})
        series.rtstruct(folder.parent / "rs", {"GTV": ~MASK})
    cohort = found()
    assert table(cohort)[0] == ("no/p0/ct", "no", 5, "no/p0/ct/IM000_seg.dcm", "no/p0/rs")
    assert "4 series have several RTSTRUCT or SEG files" in said(cohort)
    rows = [(f"p{at}", label, f"in/{label}/p{at}/rs") for at, label in enumerate(LABELS)]
    cohort = found(labels=sheet("labels.csv", "patient,label,mask", rows))
    assert cohort.cases[0].masks == [str(Path("in/no/p0/rs").absolute())] and "several" not in said(cohort)


def test_a_mask_cell_may_name_a_folder_of_dicom_slices():
    PATIENTS[0].write("ct")
    Series(MASK - 1024, name="Mask").write("mask")
    (case,) = found(sheet("sheet.csv", "image,mask", [("ct", "mask")]), labelled=False).cases
    assert case.scans[0].all_files == [f"{folder}/IM00{at}" for folder in ("ct", "mask") for at in range(5)]


def test_headers_read_on_several_cores_share_one_key_even_if_it_cannot_be_stored(monkeypatch):
    pacs_export(flat=True)
    paths = ["labels.csv", *map(str, sorted(Path("in/DICOM").iterdir()))]
    monkeypatch.setenv("RADLOOM_KEY_FILE", os.path.abspath("labels.csv/key"))
    monkeypatch.setattr(identifiers, "HEADERS_PER_WORKER", 5)
    monkeypatch.setattr(identifiers, "available_cores", lambda: 2)
    together = list(identifiers.header_tags(paths))
    assert together == list(map(identifiers.header_tag, paths)) and len(set(together)) > 20
