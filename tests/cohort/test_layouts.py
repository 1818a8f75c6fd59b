from collections import Counter

import pytest

from radloom import RadloomError
from radloom.cohort.discover import discover
from radloom.notes import Note
from radloom.settings import load
from support import dicom
from support.cohorts import texture
from support.running import radloom, rows


@pytest.fixture
def cohort(tmp_path):
    def make(*names, labelled=True, **settings):
        for name in names:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).touch()
        return discover(tmp_path / "in", load(settings), labelled)

    return make


def column(found, name):
    return [getattr(case.ties if name == "patient" else case, name) for case in found.cases]


BASIC = ("no/a.png", "no/a.jpg", "yes/b.PNG", "yes/c.nii.gz")


def test_clutter_is_passed_over(cohort):
    clutter = (".DS_Store", "no/._a.png", "yes/Thumbs.db", "__MACOSX/no/a.png", "README", "DICOMDIR")
    found = cohort(*BASIC, *clutter, "results/.radloom/plan.json", "results/preprocessed/x.npy")
    assert column(found, "image_id") == sorted(BASIC)
    assert Note("classes", "The positive class is 'yes'.") in found.notes


@pytest.mark.parametrize(
    ("parts", "split"), [(("Training", "val", "Testing"), "train"), (("Train_set", "val"), "test")]
)
def test_the_users_split(cohort, parts, split):
    found = cohort(*(f"{part}/{name}" for part in parts for name in BASIC))
    assert {s.split for s in found.cases if s.image.startswith("val")} == {split}
    assert found.classes == ["no", "yes"]


def test_patients_from_sub_folders_a_pattern_or_nowhere(cohort):
    names = ("no/p1/s1_a.png", "no/p1/s2_a.png", "no/p2/s3_a.png", "yes/p3/s1_b.png", "yes/p4/s4_b.png")
    assert column(cohort(*names), "patient") == ["p1", "p1", "p2", "p3", "p4"]
    assert column(cohort(patient=r"s(\d)_"), "patient") == ["1", "2", "3", "1", "4"]
    assert column(cohort(patient="none"), "patient") == [""] * 5
    with pytest.raises(RadloomError, match=r"finds nothing in no/p2/s3_a\.png"):
        cohort(patient="s[124]")


def test_masks_beside_images(cohort):
    masks = ("no/a_mask.png", "yes/b_mask.png", "yes/b_mask_1.png")
    with pytest.raises(RadloomError, match=r"Only some images have masks.*yes/c\.nii\.gz"):
        cohort(*BASIC, *masks)
    assert column(cohort(masks="none"), "masks") == [[]] * 4
    assert column(cohort("yes/c_mask.nii.gz"), "masks")[2] == list(masks[1:])


def test_labels_join_exactly(cohort, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\np1,0\np10.png,1\np2,0\np3,1\n")
    found = cohort("p1.png", "p10.png", "p2.png", "p3.png", labels="labels.csv")
    assert column(found, "label") == ["0", "1", "0", "1"]
    with pytest.raises(RadloomError, match=r"no row for 1 image: p11\.png"):
        cohort("p11.png", labels="labels.csv")


def test_classes_keep_or_merge(cohort):
    names = [f"{label}/{n}.png" for label in ("benign", "malignant", "normal") for n in "12"]
    assert cohort(*names, classes=["malignant", "Normal"]).classes == ["normal", "malignant"]
    merged = cohort(classes={"ill": ["benign", "malignant"], "normal": "normal"})
    assert Counter(column(merged, "label")) == {"ill": 4, "normal": 2}
    with pytest.raises(RadloomError, match=r"Which of 'benign' and 'normal'.*positive="):
        cohort(classes=["benign", "normal"])
    assert cohort(classes=["benign", "normal"], positive="benign").classes == ["normal", "benign"]


def test_features_make_no_demands_of_labels(cohort):
    assert column(cohort("a.png", labelled=False), "label") == [""]


def test_mini_mias_as_downloaded(mias):
    everything = discover(mias, load({}), labelled=True)
    assert Counter(column(everything, "label")) == {"normal": 207, "benign": 63, "malignant": 52}
    kept = discover(mias, load({"classes": ["normal", "malignant"]}), labelled=True)
    assert (len(kept.cases), len(set(column(kept, "patient")))) == (259, 160)


def test_dicom_patients_are_grouped_and_never_named(tmp_path):
    for at in range(8):
        made = dicom.dataset(texture(at), PatientID=f"SECRET{at // 2}", PatientName="SECRET^NAME")
        dicom.write(tmp_path / "in" / ("no", "yes")[at // 4] / f"IM{at}", made)
    said = radloom("features", "in", "--set", "features.families=[hist]")
    assert "4 patients, from DICOM headers" in said
    assert [row["group"] for row in rows(tmp_path / "results/samples.csv")][:3] == [
        "no/IM0",
        "no/IM0",
        "no/IM2",
    ]
    assert not any(
        b"SECRET" in path.read_bytes() for path in (tmp_path / "results").rglob("*") if path.is_file()
    )


def test_a_placeholder_patient_id_is_pointed_out(tmp_path):
    for at in range(4):
        dicom.write(
            tmp_path / "in" / ("no", "yes")[at // 2] / f"{at}.dcm",
            dicom.dataset(texture(at), PatientID="ANON"),
        )
    assert "looks like a placeholder" in radloom("run", "in", fails=True)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}.png", "{}-mask.png"),
        ("{}.png", "{}_seg.png"),
        ("images/{}.png", "masks/{}.png"),
        ("Image/{}.png", "Mask/{}.png"),
    ],
)
def test_other_ways_to_name_masks(cohort, image, mask):
    stems = ("no/a", "no/b", "yes/c", "yes/d")
    found = cohort(*(form.format(name) for name in stems for form in (image, mask)))
    assert column(found, "masks") == [[mask.format(name)] for name in stems]
    assert found.classes == ["no", "yes"]


@pytest.mark.parametrize("mask", ["yes/b_t2_seg.nii.gz", "yes/mask.png", "yes/masks/b.png"])
def test_a_mask_without_its_image_is_never_studied(cohort, mask):
    with pytest.raises(RadloomError, match="named like masks, but match no image"):
        cohort(*BASIC, mask)
    assert column(cohort(masks="none"), "image") == sorted(BASIC)


def test_a_mask_label_needs_masks(cohort):
    with pytest.raises(RadloomError, match="there are no masks"):
        cohort(*BASIC, mask_label=2)


def test_a_sheet_can_label_patients_folders(cohort, tmp_path):
    (tmp_path / "labels.csv").write_text("Patient ID,Diagnosis\n1,no\n2,no\n3,yes\n4,yes\n")
    found = cohort(*(f"{patient}/mr/{at}.png" for patient in "1234" for at in "12"), labels="labels.csv")
    assert column(found, "patient") == list("11223344") and column(found, "label") == ["no"] * 4 + ["yes"] * 4


def test_a_pacs_export_with_gaps_and_extras(tmp_path):
    files = {
        "a/1": {"PatientID": "A"},
        "a/2": {"PatientID": "", "ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        "b/1": {"PatientID": "B"},
        "b/2": {"PatientID": "B", "Modality": "SEG"},
    }
    for at, (name, header) in enumerate(files.items()):
        dicom.write(tmp_path / "in/no" / name, dicom.dataset(texture(at), **header))
    said = radloom("features", "in", "--set=features.families=[hist]", "--set=on_bad_image=skip")
    assert "2 patients" in said and "remove: 1 image (no/a/2)" in said
    assert "DICOM segmentation" in rows(tmp_path / "results/samples.csv")[3]["reason"]
