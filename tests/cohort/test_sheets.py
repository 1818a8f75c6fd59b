"""One sheet gives the same cohort however it was saved."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from radloom import RadloomError
from radloom.cohort.discover import discover
from radloom.cohort.sheet import open_sheet
from radloom.cohort.table import read_table
from radloom.settings import load
from radloom.spreadsheet import from_csv, to_csv

HEADER = ["image", "label", "patient"]
ROWS = [
    ["scans/a b.png", "normal", "007"],
    ["scans/é.png", "normal", "7"],
    ["scans/c.png", "lésion", "NA"],
    ["scans/d.png", "lésion", "None"],
]


def text(separator=",", header=HEADER, rows=ROWS, end="\n"):
    return "".join(separator.join(row) + end for row in (header, *rows))


FORMS = {
    "plain": text().encode(),
    **{f"separator {mark!r}": text(mark).encode() for mark in (";", "\t", "|", ", ", " ; ")},
    **{coding: text().encode(coding) for coding in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16 tabs crlf": text("\t", end="\r\n").encode("utf-16"),
    "cr": text(end="\r").encode(),
    "title": ("Study of March, second reading\n\n" + text(";")).encode(),
    "excel hint": ("sep=;\n" + text(";")).encode(),
    "empty rows": text(end="\n,,\n\n").encode(),
    "trailing separators": text(end=",,\n").encode(),
    "quoted": text(rows=[[f'"{cell}"' for cell in row] for row in ROWS]).encode(),
    "backslashes": text().replace("/", "\\").encode(),
    "case": text(header=[" Image ", "LABEL", "Patient ID"]).encode(),
    "synonyms": text(header=["filename", "diagnosis", "subject"]).encode(),
    "spelling": text().replace("normal,7", "Normal ,7").encode(),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scans").mkdir()
    for image, *_ in ROWS:
        (tmp_path / image).touch()
    return tmp_path


def read(path, **settings):
    return [[s.image, s.label, s.ties.patient] for s in discover(path, load(settings), labelled=True).cases]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cohort(form, folder):
    (folder / "sheet.txt").write_bytes(FORMS[form])
    assert read(folder / "sheet.txt") == sorted(ROWS)


def test_excel(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    tab = book.create_sheet()
    for row in (["A title"], [], HEADER, ROWS[0], [*ROWS[1][:2], 7], *ROWS[2:]):
        tab.append(row)
    book.save(folder / "sheet.xlsx")
    assert read(folder / "sheet.xlsx") == sorted(ROWS)


def test_a_merged_cell_holds_for_all_of_its_rows(folder):
    book = openpyxl.Workbook()
    for row in (HEADER, *ROWS):
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    book.save(folder / "sheet.xlsx")
    assert read(folder / "sheet.xlsx") == sorted(ROWS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("image,label\n", "no rows"),
        (text(header=ROWS[0]), "has no `image` column"),
        (text(header=["image", "class", "diagnosis"]), "'class', 'diagnosis' could each be the label"),
        (text() + "scans/c.png,a,b,c\n", "row 6, has more cells"),
        (text() + ",normal,9\n", "names no image in row 6"),
    ],
)
def test_an_ambiguous_sheet_says_why(content, cause, folder):
    (folder / "sheet.csv").write_text(content)
    with pytest.raises(RadloomError, match=cause):
        read(folder / "sheet.csv")


def test_problems_are_reported_together(folder):
    (folder / "sheet.csv").write_text("image,label\nscans/c.png,a\nscans/c.png,a\nlost.png,a\nscans/d.png,\n")
    with pytest.raises(RadloomError) as caught:
        read(folder / "sheet.csv")
    for part in ("not found", "lost.png", "repeated: scans/c.png", "No label for 1 image", "two or more"):
        assert part in str(caught.value)


TABLE = "id;class;x;y;remark\na;no;1,5;2;fine\nb;no;;-3e2;ok\nc;yes;0,25;4;hm\nd;yes;7;5;so\n"


@pytest.mark.parametrize("kind", ["decimal commas", "points", "xlsx", "parquet"])
def test_feature_tables(kind, tmp_path):
    (path := tmp_path / "table.xlsx").write_text(TABLE)
    frame = pd.read_csv(path, sep=";", decimal=",")
    writers = {"points": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.set_index("id").to_parquet}
    writers.get(kind, str)(path)
    cohort, features = read_table(path, load({}), labelled=True)
    assert [s.image_id for s in cohort.cases] == list("abcd") and cohort.classes == ["no", "yes"]
    np.testing.assert_equal(features, {"x": [1.5, np.nan, 0.25, 7], "y": [2, -300, 4, 5]})


def test_bookkeeping_columns_are_never_features(tmp_path):
    lines = [f"{n % 2},{n},{n},train,{n},{n / 3}" for n in range(10)]
    (tmp_path / "t.csv").write_text("\n".join(["label,Patient ID,site,split,group,x", *lines]))
    cohort, features = read_table(tmp_path / "t.csv", load({}), labelled=True)
    assert list(features) == ["x"] and [s.image_id for s in cohort.cases[:2]] == ["01", "02"]


@pytest.mark.parametrize(
    ("cell", "cause"), [("1.5", "decimal mark"), ("12 mm", "row 5: '12 mm' is not a plain")]
)
def test_an_ambiguous_number_says_why(cell, cause, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE.replace(";7;", f";{cell};"))
    with pytest.raises(RadloomError, match=cause):
        read_table(tmp_path / "t.csv", load({}), labelled=True)


def test_text_is_never_a_formula_and_comes_back_exactly():
    assert to_csv(["a"], [["=1+1"], ["-3.5"], ["@x"]]) == b"a\n'=1+1\n-3.5\n'@x\n"
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("=+-@'\",\n\r\t 1a"), random.integers(1, 5))) for _ in range(3000)]
    assert [row["a"] for row in from_csv(to_csv(["a", "b"], ([cell, 0] for cell in texts)))] == texts


def test_ids_and_a_recoded_label_are_never_features(tmp_path):
    random, order = np.random.default_rng(0), np.arange(20)
    columns = {
        "patient_id": order,
        "MRN": order,
        "StudyID": random.permutation(20),
        "seq": 3 * order,
        "y": order // 10,
    }
    columns |= {
        "label": np.repeat(["no", "yes"], 10),
        "area": random.permutation(20),
        "glcm_id": random.random(20),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    assert list(read_table(tmp_path / "table.csv", load({}), True)[1]) == ["area", "glcm_id"]
    assert "seq" in read_table(tmp_path / "table.csv", load({"columns": {"keep": "seq"}}), True)[1]


def test_negative_numbers_are_read_or_refused_but_never_dropped(tmp_path):
    (path := tmp_path / "t.csv").write_text("label,x\nno,−1.5\nno,–2\nyes,–3\nyes,4\n", "utf-8")
    assert read_table(path, load({}), labelled=True)[1]["x"].tolist() == [-1.5, -2, -3, 4]
    path.write_text("label,x,y\nno,(1.5),1\nno,(2),2\nyes,3-,3\nyes,4,5\n")
    with pytest.raises(RadloomError, match=r"'\(1\.5\)' is not a plain number"):
        read_table(path, load({}), labelled=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_any_text_comes_back_in_its_encoding(encoding, tmp_path):
    random, letters = np.random.default_rng(0), "aeiou 12é–üµ°€ß" + "−眼Ж✅" * (encoding != "cp1252")
    for _ in range(30):
        cells = ["x" + "n".join(random.choice(list(letters), 3)) + "x" for _ in range(random.integers(1, 6))]
        (tmp_path / "t.csv").write_text("\n".join(["label", *cells]), encoding)
        assert [
            row[0] for _, row in open_sheet(tmp_path / "t.csv", load({}).columns, ["label"]).rows
        ] == cells
