"""A sheet, a folder and a DICOM header each tie images, and no DICOM id can be read from the results."""

import hashlib
import json
import os
import re

import pytest

from radloom import RadloomError
from radloom.cohort.discover import discover
from radloom.cohort.groups import assign_groups
from radloom.cohort.identifiers import header_tag, key_file
from radloom.settings import load
from support import dicom
from support.cohorts import texture
from support.running import radloom


@pytest.fixture
def groups(tmp_path):
    """From each file's PatientID and study, the groups as numbers in order of appearance."""

    def find(files, sheet=None, **settings):
        for name, (patient, study) in files.items():
            made = dicom.dataset(
                texture(0, (8, 8)), PatientID=patient, StudyInstanceUID=study and f"1.2.{study}"
            )
            dicom.write(tmp_path / "in" / name, made)
        if sheet:
            lines = (
                f"{name},{name.partition('/')[0]},{patient}\n"
                for name, patient in zip(files, sheet, strict=True)
            )
            (tmp_path / "in/samples.csv").write_text("image,label,patient\n" + "".join(lines))
        cohort = discover(tmp_path / "in", load(settings), labelled=True)
        found = dict(zip((case.image for case in cohort.cases), assign_groups(cohort.cases), strict=True))
        names = list(dict.fromkeys(found[name] for name in files))
        return [names.index(found[name]) for name in files]

    return find


def flat(*headers):
    return {f"{('no', 'yes')[2 * at >= len(headers)]}/{at:02}": header for at, header in enumerate(headers)}


@pytest.mark.parametrize("patient", ["", "ANONYMOUS", "Case"])
@pytest.mark.parametrize("rule", ["auto", "none"])
def test_a_study_ties_images_without_a_usable_patient_id(groups, patient, rule):
    assert groups(flat(*((patient, at // 2 + 1) for at in range(8))), patient=rule) == [
        0,
        0,
        1,
        1,
        2,
        2,
        3,
        3,
    ]


def test_ids_and_studies_chain(groups):
    files = flat(("A", 1), ("A", 2), ("", 2), ("B", 3), ("C", 4), ("D", 4), ("", 5), ("", ""))
    assert groups(files) == [0, 0, 0, 1, 2, 2, 3, 4]


def test_a_folder_and_a_patient_id_both_tie(groups):
    """Each view has an id of its own, and the last two folders are one woman's."""
    views = {
        f"{('no', 'yes')[at > 1]}/w{at}/{view}": (f"W{at}{view}", "") for at in range(5) for view in "ab"
    }
    assert groups(views | {"yes/w4/b": ("W3a", "")}) == [0, 0, 1, 1, 2, 2, 3, 3, 3, 3]


@pytest.mark.parametrize(("folders", "each"), [(1, 3), (2, 9)])
def test_a_folder_of_many_patients_is_no_patient(groups, folders, each):
    files = {
        f"{label}/{label}{at // each}/{at}": (f"{label}{at}", "")
        for label in ("no", "yes")
        for at in range(folders * each)
    }
    assert groups(files) == list(range(len(files)))


def test_headers_join_two_patients_of_a_sheet_but_a_placeholder_joins_none(groups):
    assert groups(
        flat(("A", 1), ("A", 2), ("B", 3), ("C", 4), ("D", 5), ("E", 5), ("F", 6), ("G", 7)), "pqrstuvw"
    ) == [0, 0, 1, 2, 3, 3, 4, 5]
    assert groups(flat(*[("Hospital", 1)] * 10, ("A", 2), ("B", 3)), "abcdefghijkl") == list(range(12))


def test_nothing_but_placeholders_is_a_question(groups):
    with pytest.raises(RadloomError, match="looks like a placeholder"):
        groups(flat(*[("ANON", 1)] * 6))


def test_no_id_can_be_found_by_trying_them_all(tmp_path, monkeypatch):
    ids = [str(4_000_000 + at) for at in range(8)]
    for at, patient in enumerate(ids):
        made = dicom.dataset(texture(at), PatientID=patient, StudyInstanceUID=f"1.2.{patient}")
        dicom.write(path := tmp_path / "in" / ("no", "yes")[at % 2] / str(at), made)
    radloom(
        "run", "in", "--set=features.families=[hist]", "--set=evaluation={classifiers: [knn], repeats: 1}"
    )
    stored = b"".join(path.read_bytes() for path in (tmp_path / "results").rglob("*") if path.is_file())
    guesses = [
        hashlib.sha256(text.encode()).hexdigest()[:16] for name in ids for text in (name, json.dumps([name]))
    ]
    assert not any(guess.encode() in stored for guess in guesses)
    assert not any(re.search(rf"{name}(?<![\d.]{name})(?!\d)".encode(), stored) for name in ids)

    # All that is stored of an id needs the key, which is not there, and is the user's alone.
    tag, key = header_tag(str(path)), key_file()
    assert tag.encode() in stored and key.read_bytes() not in stored and not os.stat(key).st_mode & 0o077
    monkeypatch.setenv("RADLOOM_KEY_FILE", str(tmp_path / "another key"))
    assert set(re.split("[:,]", header_tag(str(path)))).isdisjoint(re.split("[:,]", tag))


def test_a_uid_stamped_on_a_whole_export_joins_nobody(groups):
    assert groups(flat(*((f"x{at // 2}", 1 + at // 20) for at in range(40)))) == [at // 2 for at in range(40)]


def test_the_views_of_one_breast_are_one_patient(groups):
    ids = [f"P_{at:05}_{view}" for at in range(4) for view in ("LEFT_CC", "RIGHT_MLO_1")]
    assert groups(flat(*((name, at + 1) for at, name in enumerate(ids)))) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_folder_named_for_a_patient_is_one_whatever_its_ids(groups):
    files = {f"{('no', 'yes')[at // 20]}/P{at // 10}/{at}": (f"x{at}", at + 1) for at in range(40)}
    assert groups(files) == [at // 10 for at in range(40)]


@pytest.mark.parametrize(
    ("sheet", "right"),
    [
        (["a", "NA", "NA", "NA", "b", "b"], [0, 1, 2, 3, 4, 4]),
        (["a", "NA", "NA", "c", "b", "b"], [0, 1, 1, 2, 3, 3]),
    ],
)
def test_na_is_nobody_unless_it_could_be_initials(groups, sheet, right):
    assert groups(flat(*[("", "")] * 6), sheet) == right
