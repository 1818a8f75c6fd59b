"""Marks as people give them."""

from pathlib import Path

import numpy as np
import pytest

from radloom.cache.keys import Address
from radloom.cache.outlines import add_outlines
from radloom.cohort.discover import discover
from radloom.cohort.mark import Mark
from radloom.errors import RadloomError
from radloom.settings import load
from support.cohorts import disc, save, write_cohort

CIRCLE, BOX = Mark("circle", 20.5, 10, 8, 8), Mark("box", 13, 24, 6, 8)


def cases(text=None, **settings):
    write_cohort(Path("images"), 2)
    if text:
        Path("images/marks.csv").write_text(text)
    return discover(Path("images"), load(settings), labelled=True, marked=True).cases


def marks(text, **settings):
    return {case.image_id: case.marks for case in cases(text, **settings) if case.marks}


@pytest.mark.parametrize(
    "text",
    [
        "image,x,y,radius,width,height\ntumour/00.png,20.5,10,4,,\ntumour/00.png,10,20,,6,8\nnormal/00.png,,,,,",
        "Marks\n\nFile name;X;Y;R;W;H;note\ntumour\\00.png;20,5;10;4;;;mass\n./tumour/00;10;20;NA;6.0;8;\n",
        "image,x (px),y (px),diameter,xmin,ymin,xmax,ymax,mask\ntumour/00.png,20.5,10,8,,,,,NA\n"
        "tumour/00.png,,,,10,20,16,28,\nnormal/00.png,,,,0,0,0,0,",
        "y,x,image,radius,height,width\n10,20.5,images/tumour/00.png,4\n10,20.5,tumour/00.png,4\n20,10,tumour/00.png,,8,6",
    ],
)
def test_a_sheet_beside_the_images_is_used_unasked(text):
    assert marks(text) == {"tumour/00.png": [CIRCLE, BOX]}
    assert not marks(text, marks="none")


def test_a_sheet_elsewhere_replaces_it():
    Path("mine.csv").write_text("image,x,y,radius\nimages/tumour/01.png,20.5,10,4")
    assert marks("image,x,y,radius\ntumour/00.png,1,2,3", marks="mine.csv") == {"tumour/01.png": [CIRCLE]}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("tumour/09.png,1,2,3", r"1 row whose image is not in the input: 'tumour/09.png' \(row 2\)"),
        ("00.png,5,5,3", "row 2: '00.png' could be any of normal/00.png, tumour/00.png"),
        (",5,5,3", "row 2: it names no image"),
        ("tumour/00.png,5,5,", "row 2: it gives x, y, but a mark is"),
        ("tumour/00.png,left,5,3", "row 2: its x is 'left'"),
        ('tumour/00.png,"1,000",5,3', "row 2: its x is '1,000'"),
        ("tumour/00.png,5,5,-3", "smaller than a pixel"),
        ("tumour/00.png,0.4,0.5,0.7", "not as fractions"),
    ],
)
def test_a_wrong_row_is_named(row, cause):
    with pytest.raises(RadloomError, match=cause):
        marks(f"image,x,y,radius\n{row}")


def test_another_kind_of_marks_csv_is_named():
    with pytest.raises(RadloomError, match=r"marks need .* --set marks=none"):
        marks("image,score\ntumour/00.png,7")


def test_mini_mias_counts_y_from_the_bottom_and_its_benign_films_teach(mias):
    found = discover(mias, load({"classes": ["normal", "malignant"]}), labelled=True, marked=True)
    by_film = {case.image_id: case for case in found.cases}
    assert by_film["mdb023.pgm"].marks == [Mark("circle", 538, 1024 - 681, 58, 58)]
    assert len(by_film["mdb144.pgm"].marks) == 2 and not by_film["mdb216.pgm"].marks
    assert {case.label for case in found.cases if case.teaches} == {"benign"}
    assert sum(case.teaches for case in found.cases) == 62 and found.classes == ["normal", "malignant"]
    assert by_film["mdb063.pgm"].ties.patient == by_film["mdb064.pgm"].ties.patient


def outlined(found, **settings):
    add_outlines(
        Path("results"),
        "images",
        [(case, [Address([case.image], "", "")]) for case in found],
        load(settings),
        1,
    )
    return {case.image_id: case.marks for case in found if case.marks}


def test_each_part_of_a_mask_is_a_mark_and_an_empty_mask_is_none():
    mask = (disc((48, 48), 9, (14, 30)) | disc((48, 48), 4, (38, 8))).astype(np.uint8)
    mask[2, 2] = 1  # a stray click
    save(Path("images/tumour/00_mask.png"), 255 * mask)
    save(Path("images/normal/00_mask.png"), 0 * mask)
    found = cases(marks="masks")
    assert not any(case.masks for case in found)
    ((name, parts),) = outlined(found).items()
    y, x = np.indices(mask.shape).reshape(2, -1) + 0.5
    inside = np.any([part.distance(x, y) <= 1 for part in parts], axis=0).reshape(mask.shape)
    assert (name, len(parts)) == ("tumour/00.png", 2) and np.argwhere(inside != mask).tolist() == [[2, 2]]


@pytest.mark.parametrize("name", ["outlines/a.png", "masks/a.png", "tumour/00_mask.png"])
def test_a_mask_that_the_sheet_names_is_neither_an_image_nor_a_region(name):
    save(Path("images", name), 255 * disc((48, 48), 9).astype(np.uint8))
    found = cases(f"image,mask\ntumour/00.png,{name}")
    assert list(outlined(found)) == ["tumour/00.png"]
    for each in (found, discover(Path("images"), load(), labelled=True).cases):
        assert [(case.label, case.masks) for case in each] == [("normal", [])] * 2 + [("tumour", [])] * 2


def test_a_mask_in_the_sheet_must_fit_its_image():
    save(Path("drawn/a.png"), np.eye(30, dtype=np.uint8))
    with pytest.raises(RadloomError, match=r"tumour/00\.png: its mask is 30 x 30"):
        outlined(cases("image,mask\ntumour/00.png,../drawn/a.png"))
    with pytest.raises(RadloomError, match=r"not found.*b\.png"):
        cases("image,mask\ntumour/00.png,../drawn/b.png")
