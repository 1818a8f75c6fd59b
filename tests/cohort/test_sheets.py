"""One sheet gives the same cohort however it was saved."""

import bz2
import gzip
import lzma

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
from radloom.wording import canonical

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
    **{kind.__name__: kind.compress(text().encode()) for kind in (gzip, bz2, lzma)},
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
    (folder / "sheet.csv").write_text("image,label,id\nscans/c.png,a,x\nlost.png,a,x\nscans/d.png,,y\n")
    with pytest.raises(RadloomError) as caught:
        read(folder / "sheet.csv")
    for part in ("not found", "lost.png", "repeated: x", "No label for 1 image", "two or more"):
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
    np.testing.assert_equal(dict(features), {"x": [1.5, np.nan, 0.25, 7], "y": [2, -300, 4, 5]})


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
        assert [row[0] for _, row in open_sheet(tmp_path / "t.csv", load({}), ["label"], True).rows] == cells


def twelve(folder, header, cells):
    """A sheet of twelve images, with `cells(n)` in each row."""
    for n in range(12):
        (folder / f"{n}.png").touch()
    lines = [f"image,{header}", *(f"{n}.png,{cells(n)}" for n in range(12))]
    (folder / "s.csv").write_text("\n".join(lines))
    return folder / "s.csv"


def test_one_number_is_one_value(tmp_path):
    spellings = ["0", "1", "0.0", "1.0", "FALSE", "TRUE"]
    numbers = [f"{n // 2}{'.0' * (n % 2)}" for n in range(12)]
    sheet = twelve(
        tmp_path, "label,patient,group,site", lambda n: ",".join([spellings[n % 6], *[numbers[n]] * 3])
    )
    cohort = discover(sheet, load({}), True)
    assert cohort.classes == ["0", "1"]
    for case in cohort.cases:
        n = int(case.image.removesuffix(".png"))
        assert (case.label, case.ties.patient, case.ties.group, case.site) == (str(n % 2), *[str(n // 2)] * 3)
    assert discover(sheet, load({"classes": ["1.0", "false"], "positive": "0.0"}), True).classes == ["1", "0"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        *[("1", other, True) for other in ("1.0", "1.", "+1", "1,0", "True", "1.00E+00")],
        ("0", "-0.0", True),
        ("2.5", "2.50", True),
        ("7", "007", False),
        ("1", "10", False),
        ("1", "1,000", False),
        ("12000", "12e3", False),
        ("12345678901234567890123456789012", "12345678901234567890123456789013", False),
    ],
)
def test_which_spellings_are_one_value(one, other, same):
    assert (canonical(one) == canonical(other)) == same


@pytest.mark.parametrize(
    "notes", [{7: '"cystic'}, {11: '"cystic'}, {2: '"cystic', 8: '"solid'}, {2: '"cystic', 8: 'about 2"'}]
)
@pytest.mark.parametrize("header", ["label,note", "note,label"])
def test_no_row_is_lost_to_a_stray_quote(notes, header, tmp_path):
    row = header.replace("label", "{0}").replace("note", "{1}")
    sheet = twelve(tmp_path, header, lambda n: row.format(n % 2, notes.get(n, "")))
    assert read(sheet) == sorted([f"{n}.png", str(n % 2), ""] for n in range(12))


def test_a_cell_may_span_lines_but_a_row_in_doubt_is_refused(tmp_path):
    note = "cystic,\nround, small, and dark"
    cohort = discover(twelve(tmp_path, "label,note", lambda n: f'{n % 2},"{note}"'), load({}), True)
    assert [case.covariates["note"] for case in cohort.cases] == [note] * 12
    with pytest.raises(RadloomError, match="line 5, has a quotation mark"):
        read(twelve(tmp_path, "note,label", lambda n: '"cystic, round,1' if n == 3 else ",0"))


def workbook(path, hidden=(), **tabs):
    book = openpyxl.Workbook()
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            tab.append(row)
    book.save(path)
    return path


def test_hidden_tabs_are_not_read_and_two_tabs_are_a_question(folder):
    old = [HEADER, *([image, "normal", "1"] for image, *_ in ROWS)]
    tabs = {"old": old, "key": [["image", "The file"], ["label", "Its class"]], "new": [HEADER, *ROWS]}
    assert read(workbook(folder / "s.xlsx", ["old"], **tabs, template=[HEADER])) == sorted(ROWS)
    both = workbook(folder / "s.xlsx", **tabs)
    with pytest.raises(RadloomError, match=r"any of 'old', 'new'\. Choose with --set tab=NAME"):
        read(both)
    assert read(both, tab="New") == sorted(ROWS)
    with pytest.raises(RadloomError, match="has no tab 'newer'"):
        read(both, tab="newer")


@pytest.mark.parametrize(
    ("code", "shown"),
    [("000", "{:03}"), ('"P"00', "P{:02}"), (r"\P0", "P{}"), ("00-00", "00-{:02}"), ("0.00", "{}")],
)
def test_excel_ids_match_as_shown(code, shown, tmp_path):
    (tmp_path / "in").mkdir()
    book = openpyxl.Workbook()
    book.active["B2"], book.active["C2"] = "id", "label"
    for n in range(8, 12):
        (tmp_path / "in" / f"{shown.format(n)}.png").touch()
        book.active.append([None, n, n % 2])
        book.active.cell(book.active.max_row, 2).number_format = code
    book.save(tmp_path / "ids.xlsx")
    found = read(tmp_path / "in", labels=tmp_path / "ids.xlsx")
    assert found == sorted([f"{shown.format(n)}.png", str(n % 2), ""] for n in range(8, 12))


def test_a_row_per_lesion_is_one_case(tmp_path):
    sheet = twelve(tmp_path, "label,mask,x", lambda n: f"{n % 2},m.png,5")
    (tmp_path / "m.png").touch(), (tmp_path / "n.png").touch()
    sheet.write_text(sheet.read_text() + "\n./1.png,1.0,n.png,9")
    cases = discover(sheet, load({}), True).cases
    assert len(cases) == 12
    assert (cases[1].label, cases[1].masks, cases[1].covariates) == ("1", ["m.png", "n.png"], {"x": "5;9"})
    sheet.write_text(sheet.read_text() + "\n2.png,1,n.png,9")
    with pytest.raises(RadloomError, match=r"disagree on the label: 2\.png \(0 and 1\)"):
        read(sheet)


@pytest.mark.parametrize("gap", ["", "NA", "#N/A"])
@pytest.mark.parametrize("as_table", [False, True])
def test_rows_without_a_label_can_be_left_out(gap, as_table, tmp_path):
    sheet = twelve(tmp_path, "label,x", lambda n: f"{gap if n == 3 else n % 2},{n**2 / 7}")

    def cohort(**settings):
        if not as_table:
            return discover(sheet, load(settings), True)
        found, features = read_table(sheet, load(settings), True)
        assert features["x"].tolist() == [int(case.image[:-4]) ** 2 / 7 for case in found.cases]
        return found

    with pytest.raises(RadloomError, match=r"No label for 1 image: 3\.png.*on_missing_label=skip"):
        cohort()
    kept = cohort(on_missing_label="skip")
    assert (len(kept.cases), kept.classes) == (11, ["0", "1"])
    assert any("without a label: 3.png" in note.text for note in kept.notes)


def test_among_words_na_is_a_class(tmp_path):
    sheet = twelve(tmp_path, "label", lambda n: ["NA", "EU", "AS"][n % 3])
    assert discover(sheet, load({}), True).classes == ["AS", "EU", "NA"]


def test_a_named_label_has_no_stand_in(tmp_path):
    sheet = twelve(tmp_path, "Outcome,subject,x", lambda n: f"{n % 2},{n},{n / 7}")
    roles = {"image": "image", "label": "Outcome", "patient": "subject"}
    assert discover(sheet, load({}), True).roles == read_table(sheet, load({}), True)[0].roles == roles
    settings = load({"columns": {"label": "diagnosis", "image": "filename", "site": "clinic"}})
    for cohort in (discover(sheet, settings, False), read_table(sheet, settings, False)[0]):
        assert {case.label for case in cohort.cases} == {""} and cohort.roles.keys() == {"image", "patient"}
    with pytest.raises(RadloomError, match="has no column"):
        discover(sheet, settings, True)
    sheet.write_text("New patients\nx;y;z\n1,5;2;3\n")
    assert read_table(sheet, settings, False)[1]["x"].tolist() == [1.5]
    with pytest.raises(RadloomError, match="has no `filename` column"):
        discover(sheet, settings, False)


@pytest.mark.parametrize("cell", ["4,074.5", "4.074,5", "4\xa0074,5", "4'074.5", "\uff14074.5"])
def test_a_number_that_can_mean_only_one_thing_is_read(cell, tmp_path):
    (tmp_path / "t.csv").write_text(f"label;x\nno;{cell}\nno;2\nyes;TRUE\nyes;4\n", "utf-8")
    assert read_table(tmp_path / "t.csv", load({}), True)[1]["x"].tolist() == [4074.5, 2, 1, 4]


def test_a_truncated_archive_says_so(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(TABLE.encode())[:-9])
    with pytest.raises(RadloomError, match="damaged or truncated archive"):
        read_table(tmp_path / "t.csv.gz", load({}), True)


@pytest.mark.parametrize(
    ("header", "cells", "settings", "message"),
    [
        ("pathology,age", lambda n: f"{n % 2},50", {}, "one of the columns pathology.* --label"),
        ("label", lambda n: f"P{n}", {}, "^Each of the 12 classes has one patient.*labels=SHEET[^\n]*$"),
        ("label", lambda n: n % 2, {"classes": ["0", "2"]}, "leaves only '0'"),
    ],
)
def test_a_mistake_about_the_labels_gets_its_own_remedy(header, cells, settings, message, tmp_path):
    with pytest.raises(RadloomError, match=message):
        discover(twelve(tmp_path, header, cells), load(settings), True)


def test_a_tables_gaps_may_be_spelt_as_a_covariates_are(tmp_path):
    gaps = ["Unknown", "missing", "#VALUE!", "<NA>"]
    sheet = twelve(tmp_path, "label,x", lambda n: f"{n % 2},{gaps[n] if n < 4 else n**2 / 7}")
    assert np.isnan(read_table(sheet, load({}), True)[1]["x"]).sum() == 4
