import itertools
from collections import Counter

import pytest

from radloom import RadloomError
from radloom.cohort.discover import discover
from radloom.notes import Note
from radloom.settings import load
from support import dicom
from support.cohorts import save, texture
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


PARTS = [(label, part, n) for label in ("no", "yes") for part in ("train", "test") for n in "12"]


@pytest.mark.parametrize(
    "form",
    [
        "{0}/{1}/p{0}{1}{2}/x.png",
        "{1}/images/{0}/p{0}{1}{2}/x.png",
        "{0}/p{0}{1}{2}/{1}/x.png",
        "chest/{1}/{0}/p{0}{1}{2}/x.png",
        "brain_{1}/brain_{1}/{0}/{0}/p{0}{1}{2}/x.png",
        "{1}/p{0}{1}{2}/{0}/x.png",
    ],
)
def test_a_split_at_any_level(cohort, form):
    found = cohort(*(form.format(*parts) for parts in PARTS))
    assert sorted((case.label, case.split, case.subfolder) for case in found.cases) == sorted(
        (label, part, f"p{label}{part}{n}") for label, part, n in PARTS
    )


def test_test_may_be_a_class_or_the_only_part(cohort):
    found = cohort("control/a.png", "control/b.png", "test/c.png", "test/d.png")
    assert found.classes == ["control", "test"] and set(column(found, "split")) == {""}
    found = cohort("ill/a.png", "test/ill/e.png", "test/control/f.png", on_missing_label="skip")
    assert column(found, "split") == ["train"] * 3 + ["test"] * 2 and found.classes == ["control", "ill"]


def test_split_folders_with_labels_from_a_sheet(cohort, tmp_path):
    (tmp_path / "l.csv").write_text("image,label\n" + "".join(f"{p}/{c}{n},{c}\n" for c, p, n in PARTS))
    found = cohort(*(f"{part}/{label}{n}.png" for label, part, n in PARTS), labels="l.csv")
    assert column(found, "split") == ["test"] * 4 + ["train"] * 4
    assert column(found, "label") == ["no", "no", "yes", "yes"] * 2 and not any(column(found, "subfolder"))


@pytest.mark.parametrize("form", ["fold_{1}/{0}/x.png", "{0}/Fold 0{1}/x.png"])
def test_folds_are_neither_classes_nor_patients(cohort, form):
    folds = [(label, n) for label in ("no", "yes") for n in range(3)]
    found = cohort(*(form.format(*fold) for fold in folds))
    assert sorted((case.label, case.split, case.subfolder) for case in found.cases) == [
        (label, f"fold_{n}", "") for label, n in folds
    ]


@pytest.mark.parametrize(
    ("is_tested", "splits"),
    [
        (lambda fold, n: n == fold, ["fold_0", "fold_1", "fold_2"]),
        (lambda fold, n: n == 2, ["train", "train", "test"]),
        (lambda fold, n: n == fold % 2, ["", "", ""]),
    ],
)
def test_folds_that_each_hold_every_image(cohort, tmp_path, is_tested, splits):
    for fold, label, n in itertools.product(range(3), (0, 1), range(3)):
        part = "val" if is_tested(fold, n) else "train"
        save(tmp_path / f"in/fold{fold}/{part}/{label}/{n}.png", texture([label, n], (8, 8)))
    cases = sorted(cohort().cases, key=lambda case: case.image.split("/")[2:])
    assert [(case.label, case.split) for case in cases] == list(itertools.product("01", splits))


def test_ids_match_files_by_value(cohort, tmp_path):
    (tmp_path / "l.csv").write_text("id,label\n1.0,0\n2.0,0\n007,1\n7.0,1\n")
    found = cohort("1.png", "2.png", "007.png", "7.png", labels="l.csv")
    assert column(found, "label") == ["1", "0", "0", "1"]
    (tmp_path / "l.csv").write_text("id,label\n1,0\n2,0\n07,1\n7,1\n")
    with pytest.raises(RadloomError, match="07 is not 007"):
        cohort(labels="l.csv")


def test_a_row_of_another_folder_takes_no_image_from_its_own_row(cohort, tmp_path):
    (tmp_path / "l.csv").write_text("image,label\na/1.png,0\nb/1.png,0\nold/2.png,1\n")
    with pytest.raises(RadloomError, match=r"names 1 image not in the folder: b/1\.png"):
        cohort("a/1.png", "a/2.png", labels="l.csv")


def test_labels_by_a_patient_in_the_path(cohort, tmp_path):
    (tmp_path / "l.csv").write_text("patient,label\nP0,0\nP1,1\nP2,0\nP3,1\nP3,1\n")
    names = (f"P{n}_{year}/a.png" for n in range(4) for year in (1996, 1997))
    found = cohort(*names, labels="l.csv", patient=r"(P\d+)_")
    assert column(found, "label") == list("00110011") and len(set(column(found, "patient"))) == 4


def test_a_series_folder_is_not_the_patient_of_its_number(cohort, tmp_path):
    (tmp_path / "l.csv").write_text("patient,label\n1,0\n2,0\n3,1\n4.0,1\n")
    found = cohort(*(f"{patient}/{series}/a.png" for patient in "1234" for series in "12"), labels="l.csv")
    assert column(found, "patient") == list("11223344")


def test_images_without_a_row_can_be_left_out(cohort, tmp_path):
    (tmp_path / "l.csv").write_text("image,label\na,0\nb,0\nc,1\nd,1\ne,\n")
    with pytest.raises(RadloomError, match=r"no row for 1 image: f\.png.*on_missing_label=skip"):
        cohort(*(f"{name}.png" for name in "abcdef"), labels="l.csv")
    assert column(cohort(labels="l.csv", on_missing_label="skip"), "label") == list("0011")


@pytest.mark.parametrize(
    ("folder", "patients"),
    [("P{}", True), ("scans/site_a/{}/t1", True), ("batch_{}", False), ("201{}", False)],
)
@pytest.mark.parametrize("joined", [False, True])
def test_a_folder_per_patient_under_a_sheet(cohort, tmp_path, folder, patients, joined):
    names = [f"{folder.format(n)}/{n}{view}.png" for n in range(6) for view in "ab"]
    cohort(*names, labelled=False)
    sheet = tmp_path / "in" / ("l.csv" if joined else "samples.csv")
    sheet.write_text("image,label\n" + "".join(f"{name},{at // 6}\n" for at, name in enumerate(names)))
    subfolders = column(cohort(labels=sheet if joined else None), "subfolder")
    assert [name[-1:] for name in subfolders] == (list("001122334455") if patients else [""] * 12)


@pytest.mark.parametrize(
    ("path", "patient"),
    [
        ("{label}/{variant}/{at}.png", ""),
        ("{label}/batch{half}/p{at}/x.png", "p{at}"),
        ("90{at}/{label}/x.png", "90{at}"),
    ],
)
def test_only_a_patients_folder_is_a_patient(cohort, path, patient):
    files = [
        {"at": at, "label": label, "half": at // 4, "variant": ("original", "rotated_15")[at // 4]}
        for at in range(8)
        for label in "01"
    ]
    found = cohort(*(path.format(**file) for file in files))
    assert {case.image: (case.label, case.ties.patient) for case in found.cases} == {
        path.format(**file): (file["label"], patient.format(**file)) for file in files
    }


@pytest.mark.parametrize(
    ("folder", "patients"), [("export{}", 0), ("2021-03-0{}", 0), ("{}00X", 0), ("0{}", 0), ("case{}", 5)]
)
def test_a_few_folders_of_mixed_classes_are_patients_only_by_name(cohort, tmp_path, folder, patients):
    names = [f"{folder.format(1 + at // 4)}/{at}.png" for at in range(20)]
    (tmp_path / "l.csv").write_text(
        "image,label\n" + "".join(f"{n},{at % 2}\n" for at, n in enumerate(names))
    )
    found = cohort(*names, labels=str(tmp_path / "l.csv"))
    assert len(set(column(found, "patient")) - {""}) == patients
