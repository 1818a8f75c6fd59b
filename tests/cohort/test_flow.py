"""The flow chart's numbers are right, and add up."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from pydicom import uid

from radloom.cohort.discover import discover
from radloom.settings import load
from radloom.spreadsheet import rows_to_csv
from radloom.study.flow import stages_of
from support import dicom
from support.cohorts import disc, save, texture
from support.running import QUICK, radloom
from support.series import Series, scan, without_pixels


def stages(source, **settings):
    cohort = discover(Path(source), load(settings), labelled=True)
    found = stages_of(cohort.tally)
    assert found[-1].size == len(cohort.cases)
    return [(stage.name, stage.size, *stage.changes.values()) for stage in found]


def drawn(results):
    """Each line of the chart."""
    texts = re.findall(r">([^<>]+)</text>", Path(results, "figures/flow.svg").read_text())
    return [f"{words} {number}" for words, number in zip(texts[::2], texts[1::2], strict=True)]


def test_an_export_from_files_to_series():
    values, _ = scan(shape=(5, 8, 8))
    for at, label in enumerate(["no", "no", "yes", "yes"]):
        for name in ("Venous", "Arterial"):
            Series(values + at, patient=f"ID{at}", name=name).write(f"in/{label}/p{at}/{name}")
    dicom.write(Path("in/no/p0/report.dcm"), without_pixels(uid.BasicTextSRStorage, Modality="SR"))
    save(Path("in/no/p0/preview.png"), texture(0))
    assert stages("in", series="Venous") == [
        ("Files found", 42),
        ("Images", 8, -1, -1, -32),
        ("Images selected", 4, -4),
    ]


def test_a_sheet_from_rows_to_cases():
    listed = [
        {"image": f"{at}{name}.png", "patient": f"p{at}", "scan": name, "label": label}
        for at, label in enumerate(["no", "no", "yes", "yes", "maybe", ""])
        for name in "ab"
    ]
    for row in listed:
        Path(row["image"]).touch()
    listed[0]["image"] = ""
    Path("sheet.csv").write_bytes(rows_to_csv([*listed, listed[3], listed[3]]))
    assert stages("sheet.csv", classes=["no", "yes"], on_missing_label="skip") == [
        ("Rows in the sheet", 14),
        ("Images", 11, -1, -2),
        ("Cases", 6, -5),
        ("Eligible cases", 4, -1, -1),
    ]


def test_lesions_of_one_image_add_cases():
    listed = [
        {"image": f"{at}.png", "image_id": f"{at}{side}", "label": label}
        for at in range(3)
        for side, label in (("left", "no"), ("right", "yes"))
    ]
    for at in range(3):
        save(Path(f"in/{at}.png"), texture(at))
    Path("labels.csv").write_bytes(rows_to_csv(listed))
    assert stages("in", labels="labels.csv") == [("Files found", 3), ("Cases", 6, 3)]


def test_the_report_follows_a_folder_to_the_parts_of_its_split():
    outline = disc((48, 48), 12).astype(np.uint8)
    for part, size in (("train", 6), ("test", 3)):
        for at, label in enumerate(("normal", "tumour")):
            for number in range(size):
                save(Path(f"in/{part}/{label}/{number}.png"), texture([size, at, number], lesion=70 * at))
                save(Path(f"in/{part}/{label}/{number}_mask.png"), outline)
    Path("in/train/normal/0.png").write_bytes(b"no picture")
    save(Path("in/train/normal/1_mask.png"), 0 * outline)
    Path("in/train/tumour/0.png").write_bytes(Path("in/test/tumour/0.png").read_bytes())
    Path("in/notes.bin").write_bytes(b"?")
    Path("quick.yaml").write_text(QUICK)
    radloom("run", "in", "--config", "quick.yaml", "--set", "on_bad_image=skip")
    assert drawn("results") == [
        *("Files found 37", "Of no known image type −1", "Masks and outlines −18"),
        *("Images 18", "Unusable image or mask −1", "Empty mask −1"),
        *("Cases with features 16", "Left out of training: tied to a test case −1"),
        *("Cases analysed 15", "normal 7", "tumour 8"),
        *("Training 9", "normal 4", "tumour 5"),
        *("Test 6", "normal 3", "tumour 3"),
    ]


def test_the_report_follows_a_table():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(15, 3)), columns=["a", "b", "c"])
    table.assign(label=["no", "yes"] * 6 + ["maybe", "", ""]).to_csv("table.csv", index=False)
    Path("quick.yaml").write_text(f"{QUICK}classes: ['no', 'yes']\non_missing_label: skip")
    radloom("evaluate", "table.csv", "--config", "quick.yaml")
    assert drawn("results") == [
        *("Rows in the table 15", "No label −2", "Of other classes −1"),
        *("Cases analysed 12", "no 6", "yes 6"),
    ]
