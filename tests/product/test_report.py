"""The report, in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from support.cohorts import write_cohort
from support.running import QUICK, need, quick, radloom, summary

HOSTILE = "<img src=x onerror=alert(1)>$a^$"


@pytest.fixture
def page():
    need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1024, "height": 768})
        browser.close()


def test_the_report_stands_alone_and_keeps_text_as_text(page, tmp_path):
    write_cohort(tmp_path / "in", classes=("normal", HOSTILE))
    shutil.copy(tmp_path / "in/normal/00.png", tmp_path / "in" / HOSTILE / "<script>.png")
    (tmp_path / "quick.yaml").write_text(QUICK)
    radloom("run", "in", "--config", "quick.yaml")
    alone = shutil.copy(tmp_path / "results/report.html", tmp_path / "alone.html")
    events = []
    for event in ("dialog", "pageerror", "console", "request"):
        page.on(event, lambda what: events.append(getattr(what, "url", what)))
    page.goto(alone.as_uri())

    assert events == [alone.as_uri()] and page.locator("script, [onerror]").count() == 0
    assert [text[:2] for text in page.locator("h2").all_inner_texts()] == [f"{n}." for n in range(1, 7)]
    verdict = page.inner_text("#verdict")
    assert f"{float(summary(tmp_path / 'results')['selected', '']['auc']):.3f}" in verdict
    warnings = " ".join(page.locator(".warning").all_inner_texts())
    assert all(part in warnings for part in ("different labels", "Copies of another", "No patient id"))
    assert f"{HOSTILE}/<script>.png" in page.inner_text("#images")
    assert "resized to 48 pixels" in page.inner_text("#methods") and "2-fold" in page.inner_text("#methods")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    files = page.locator("figcaption > code:last-child").all_inner_texts()
    assert sorted(files) == sorted(
        f"figures/{path.name}" for path in (tmp_path / "results/figures").iterdir()
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 720


def test_thumbnails_can_be_left_out(finished):
    assert (finished / "results/figures/preprocessing.svg").exists()
    quick("run", finished, "--set", "report={thumbnails: false, figures: [wavelets, responses]}")
    assert "image/jpeg" not in (finished / "results/report.html").read_text()
    assert not {"preprocessing", "wavelets", "responses_1"} & {
        path.stem for path in (finished / "results/figures").iterdir()
    }


def test_the_title_is_the_sheets_whole_name_and_a_missing_mean_is_a_dash(tmp_path):
    y = np.arange(36) % 3
    x = np.where(y == 2, np.nan, np.random.default_rng(0).normal(size=36) + 9 * y)
    pd.DataFrame({"label": np.array(list("abc"))[y], "x": x, "z": np.sin(np.arange(36))}).to_csv(
        "mysamples.csv"
    )
    radloom("evaluate", "mysamples.csv", "--set", "evaluation={classifiers: [naive_bayes], repeats: 1}")
    html = (tmp_path / "results/report.html").read_text()
    assert "<h1>mysamples.csv</h1>" in html and "<td>–</td>" in html and "<td>nan</td>" not in html
