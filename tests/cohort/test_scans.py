"""Rows with a `scan` column become cases, however they are ordered and spelt."""

import numpy as np
import pytest

from radloom import RadloomError
from radloom.cohort.discover import discover
from radloom.settings import load
from radloom.spreadsheet import rows_to_csv

SCANS = ("T1 CE", "T2")


def listing(patients=6):
    return [
        {
            "image": f"p{number}_{at}.png",
            "patient": f"p{number}",
            "scan": scan,
            "label": ("normal", "tumour")[number % 2],
            "age": str(40 + number),
        }
        for number in range(patients)
        for at, scan in enumerate(SCANS)
    ]


@pytest.fixture
def found(tmp_path):
    def read(rows, source="sheet.csv", **settings):
        for name in (row[role] for row in rows for role in ("image", "mask") if row.get(role)):
            (tmp_path / name).touch()
        (tmp_path / "sheet.csv").write_bytes(rows_to_csv(rows))
        return discover(tmp_path / source, load(settings), labelled=True)

    return read


def files(cohort):
    return {case.image_id: {scan.name: scan.names for scan in case.scans} for case in cohort.cases}


def notes(cohort):
    return "\n".join(note.text for note in cohort.notes)


def test_the_rows_of_a_patient_are_one_case(found):
    cohort = found(listing())
    assert cohort.scan_names == list(SCANS)
    assert files(cohort) == {f"p{n}": {"T1 CE": [f"p{n}_0.png"], "T2": [f"p{n}_1.png"]} for n in range(6)}


@pytest.mark.parametrize("seed", range(5))
def test_order_spelling_and_blank_cells_make_no_difference(found, seed):
    random, rows = np.random.default_rng(seed), listing()
    clean = found(rows, covariates=["age"])
    for at, spelling in zip(random.permutation(6)[:2], ("t1_ce", " T1CE."), strict=True):
        rows[2 * at]["scan"] = spelling
    for number in range(6):
        rows[2 * number + random.integers(2)][random.choice(["label", "age"])] = random.choice(["", "NA"])
    assert found([rows[at] for at in random.permutation(len(rows))], covariates=["age"]).cases == clean.cases


def test_a_minus_is_a_result_in_a_column_that_has_a_plus(found):
    rows = [row | {"er": "+" if at < 4 else "-"} for at, row in enumerate(listing())]
    rows[4]["er"], rows[5]["age"] = "", "-"
    cases = found(rows, covariates=["er", "age"]).cases
    assert [case.covariates["er"] for case in cases] == ["+", "+", "-", "-", "-", "-"]
    assert cases[2].covariates["age"] == "42"
    rows[1]["er"] = "-"
    with pytest.raises(RadloomError, match=r"disagree on the covariate 'er': p0 \(\+ and -\)"):
        found(rows, covariates=["er"])


def test_a_sheet_of_labels_names_scans_too(found):
    assert files(found(listing(), ".", labels="sheet.csv")) == files(found(listing()))


def test_an_image_id_keeps_a_patients_visits_apart(found):
    rows = [row | {"image_id": row["patient"], "patient": f"q{at // 4}"} for at, row in enumerate(listing(8))]
    cohort = found(rows)
    assert [len(case.scans) for case in cohort.cases] == [2] * 8
    assert [case.ties.patient for case in cohort.cases] == [f"q{at // 2}" for at in range(8)]


def test_another_header_must_be_named(found):
    rows = [{("phase" if key == "scan" else key): cell for key, cell in row.items()} for row in listing()]
    assert len(found(rows).cases) == 12
    assert len(found(rows, columns={"scan": "Phase"}).cases) == 6
    with pytest.raises(RadloomError, match="no column 'view'"):
        found(rows, columns={"scan": "view"})


def test_a_missing_scan_may_have_no_row_or_an_empty_one(found):
    rows = listing()
    without = found(rows[1:])
    rows[0]["image"] = ""
    assert found(rows).cases == without.cases
    assert list(files(without)["p0"]) == ["T2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "tumour"}, "disagree on the label: p0"),
        ({"age": "41"}, "disagree on the covariate 'age': p0"),
        ({"scan": "t2"}, r"more than one image for a scan: p0 \(T2\)"),
        ({"scan": ""}, "No scan is named for 1 image: p0_0.png"),
        ({"patient": ""}, "Whose scans are p0_0.png"),
    ],
)
def test_rows_that_make_no_case_are_refused(found, change, message):
    rows = listing()
    rows[0] |= change
    with pytest.raises(RadloomError, match=message):
        found(rows, covariates=["age"])


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        (lambda at: f"2021-03-{at + 1:02}", "like numbers, ids or dates"),
        (lambda at: f"{1 + at % 2} Mar 2021", "like numbers, ids or dates"),
        (lambda at: str(1 + at % 2), "--set columns.scan=scan"),
        (lambda at: "MRI", ""),
        (lambda at: ("GE", "Siemens")[at // 6], "No case has two scans"),
    ],
)
def test_a_scan_column_that_means_something_else_leaves_the_rows_apart(found, cell, said):
    cohort = found([row | {"scan": cell(at)} for at, row in enumerate(listing())])
    assert (len(cohort.cases), cohort.scan_names) == (12, [])
    assert said in notes(cohort)


def test_numbers_name_scans_if_the_ids_or_the_settings_say_so(found):
    rows = [row | {"scan": str(at % 2)} for at, row in enumerate(listing())]
    assert found(rows, columns={"scan": "scan"}).scan_names == ["0", "1"]
    assert found([row | {"image_id": row["patient"]} for row in rows]).scan_names == ["0", "1"]


def test_the_rows_can_be_kept_apart(found):
    assert len(found(listing(), columns={"scan": "none"}).cases) == 12


def test_one_mask_serves_a_kind_of_scan_that_never_has_one(found):
    rows = [row | {"mask": f"{row['patient']}_roi.png" if row["scan"] == "T2" else ""} for row in listing()]
    cohort = found(rows)
    assert files(cohort)["p3"]["T1 CE"] == ["p3_0.png", "p3_roi.png"]
    assert "only if they are aligned" in notes(cohort)
    rows[0]["mask"] = "own.png"
    with pytest.raises(RadloomError, match="Only some images have masks"):
        found(rows)
