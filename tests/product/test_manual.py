"""The manual's examples run, and its generated pages are current. test_wheel.py runs the README."""

import re
import runpy
import shutil

import pytest

from radloom.settings import load, read_file
from support.cohorts import save, texture, write_cohort
from support.running import BIN, EXAMPLE, ROOT, radloom, rows, run_examples
from support.series import Series, scan

PAGES = sorted((ROOT / "docs").glob("*.md"))


def write_pictures(folder):
    write_cohort(folder / "brain-253", 2, ("no", "yes"))
    (folder / "brain-253/yes/00.png").rename(folder / "brain-253/yes/Y1.jpg")
    write_cohort(folder / "lgg-flair", 12, ("no_tumour", "tumour"))


def write_films(folder):
    findings = {1: "NORM", 3: "NORM", 21: "CIRC M 512 512 200", 23: "CIRC M 512 512 200"}
    for film, text in findings.items():
        save(folder / f"all-mias/mdb{film:03}.pgm", texture(film, lesion=70 * (text != "NORM")))
    (folder / "all-mias/Info.txt").write_text(
        "".join(f"mdb{film:03} G {text}\n" for film, text in findings.items())
    )


def write_scans(folder):
    """The last patient is censored before two years."""
    values, tumour = scan()
    series = Series(values)
    series.write(folder / "ibsi-ct/image")
    series.rtstruct(folder / "ibsi-ct/mask/RS.dcm", {"GTV-1": tumour})
    lines = ["PatientID,age,Overall.Stage,gender,Survival.time,deadstatus.event"]
    for number, fate in enumerate(["2165,1", "155,1", "900,0", "256,1", "400,0"], 1):
        values, tumour = scan(number)
        series = Series(values, patient=f"LUNG1-{number:03}")
        study = folder / "NSCLC-Radiomics" / series.patient / "study"
        series.write(study / "ct")
        series.rtstruct(study / "outlines/1-1.dcm", {"GTV-1": tumour, "Lung-Left": ~tumour})
        series.seg(study / "segmentation/1-1.dcm", {"Neoplasm, Primary": tumour, "Lung": ~tumour})
        facts = ["NA,I,male", "71.5,IIIb,female", "64.2,IIIa,male"][number % 3]
        lines.append(f"{series.patient},{facts},{fate}")
    (folder / "lung1.csv").write_text("\n".join(lines))


# Tiny synthetic cohorts under the public sets' names, for the pages that name them.
STAND_INS = {"brain-253": write_pictures, "all-mias": write_films, "ibsi-ct": write_scans}


# The examples' commands, but a study has two folds and not fifteen, and a preset has small pictures.
QUICKER = f"""#!/bin/sh
case $1 in run | evaluate) set -- "$@" --set evaluation.folds=2 --set evaluation.repeats=1 ;; esac
case "$*" in *--preset*) set -- "$@" --set preprocess.size=64 --set evaluation.tree_search=grid ;; esac
exec "{BIN / "radloom"}" "$@"
"""


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_the_examples_run(page, finished):
    for name, write in STAND_INS.items():
        if name in page.read_text():
            write(finished)
    (command := finished / "bin/radloom").parent.mkdir()
    command.write_text(QUICKER)
    command.chmod(0o755)
    run_examples(page, finished, first=command.parent)  # fails on a non-zero exit or a traceback


def test_a_new_family_is_one_file(finished, clone):
    run_examples(ROOT / "docs/extending.md", finished, only=1)
    shutil.copy(finished / "spread.py", clone.package / "features/families")
    radloom("features", "images", "--out", "built in", cwd=finished, env=clone.env)
    assert "spread_iqr" in {row["column"] for row in rows(finished / "built in/features_dictionary.csv")}


def test_generated_files_are_current():
    for name, write in runpy.run_path(str(ROOT / "docs/generate.py"))["FILES"].items():
        assert (ROOT / name).read_text() == write(), "run `make docs`"


def test_config_yaml_shows_the_defaults(tmp_path):
    body = (ROOT / "config.yaml").read_text().partition("\n\n")[2]
    (tmp_path / "active.yaml").write_text(re.sub(r"(?m)^#", "", body))
    assert load(read_file(tmp_path / "active.yaml")) == load({})


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *PAGES):
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / target if target else page).read_text(errors="replace")
            plain = re.sub("[,']", "", text.lower())
            assert not heading or f"# {heading.replace('-', ' ')}\n" in plain, (page.name, heading)
