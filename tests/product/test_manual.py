"""The manual's examples run, and its generated pages are current. test_wheel.py runs the README."""

import re
import runpy
import shutil

import pytest

from radloom.settings import load, read_file
from support.cohorts import save, texture, write_cohort
from support.running import EXAMPLE, ROOT, radloom, rows, run_examples

PAGES = sorted((ROOT / "docs").glob("*.md"))


def write_stand_ins(folder):
    """Tiny synthetic cohorts under the public sets' names."""
    write_cohort(folder / "brain-253", 2, ("no", "yes"))
    (folder / "brain-253/yes/00.png").rename(folder / "brain-253/yes/Y1.jpg")
    write_cohort(folder / "lgg-flair", 12, ("no_tumour", "tumour"))
    findings = {1: "NORM", 3: "NORM", 5: "CIRC M 9 9 9", 7: "CIRC M 9 9 9"}
    for film in findings:
        save(folder / f"all-mias/mdb{film:03}.pgm", texture(film))
    (folder / "all-mias/Info.txt").write_text(
        "".join(f"mdb{film:03} G {text}\n" for film, text in findings.items())
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_the_examples_run(page, finished):
    write_stand_ins(finished)
    run_examples(page, finished)  # fails on a non-zero exit or a traceback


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
            assert not heading or f"# {heading.replace('-', ' ')}\n" in text.lower(), (page.name, heading)
