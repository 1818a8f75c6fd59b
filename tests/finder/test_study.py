"""The finder in real runs."""

import shutil

import numpy as np
import pytest
from PIL import Image

import radloom as api
from radloom.errors import RadloomError
from support.cohorts import save, texture, write_cohort
from support.lesions import QUICK, circle, picture, place, write_marked
from support.running import radloom, rows, summary


def run(folder, *arguments, **options):
    return radloom("run", "cohort", "--config", "quick.yaml", *arguments, cwd=folder, **options)


def tile_files(folder):
    return {(path.name, path.stat().st_mtime_ns) for path in folder.glob("results/features/*/*.tiles.npy")}


@pytest.fixture(scope="module")
def _study(tmp_path_factory):
    """Cysts are left out of the study, and teach. Preprocessing flips and shrinks, which moves no mark."""
    folder = tmp_path_factory.mktemp("finder")
    write_marked(folder / "cohort", 36, ("normal", "tumour", "cyst"))
    settings = QUICK.replace("size: 48", "size: 48, flip: true").replace("naive_bayes, ", "")
    (folder / "quick.yaml").write_text(f"{settings}classes: [normal, tumour]")
    (folder / "said").write_text(run(folder))
    return folder


@pytest.fixture
def study(_study, tmp_path):
    return shutil.copytree(_study, tmp_path / "study")


def test_findings_lie_on_the_lesions(_study):
    results = _study / "results"
    scores = summary(results)
    assert float(scores["finder", "tiles"]["auc"]) == float(scores["selected", ""]["auc"]) > 0.95
    findings = rows(results / "findings.csv")
    assert list(findings[0]) == ["image_id", "rank", "x", "y", "score"]
    tops = {int(row["image_id"][-6:-4]): row for row in findings if row["rank"] == "1"}
    assert sorted(tops) == [seed for seed in range(36) if seed % 3 < 2]
    hits = [
        circle(seed).distance(*np.array([[row["x"]], [row["y"]]], float))[0] <= 1
        for seed, row in tops.items()
        if seed % 3
    ]
    (row,) = rows(results / "metrics/hits.csv")
    assert float(row["hit_rate"]) == np.mean(hits) > 0.9 and float(row["chance"]) == pytest.approx(
        0.013, abs=0.005
    )
    assert float(rows(results / "metrics/froc.csv")[-1]["marks_found"]) > 0.9
    assert "top finding lies in a mark" in (_study / "said").read_text()
    page = (results / "report.html").read_text()
    assert "Where the finder looked" in page and "12 marked images of other classes also taught it" in page
    assert "findings.csv" in radloom("explain", results, "images/01.png").split("predictions.csv")[1]


def test_teachers_are_listed_but_not_scored_and_count_as_seen(_study):
    samples = rows(_study / "results/samples.csv")
    assert {(row["label"], row["status"]) for row in samples} == {
        ("normal", "ok"),
        ("tumour", "ok"),
        ("cyst", "teacher"),
    }
    assert "Did you mean 'images/10.png'" in radloom("explain", _study / "results", "p5", fails=True)
    assert samples[2]["group"] == samples[3]["group"] == "p1"
    seen = api.load_model(_study / "results").predict(_study / "cohort/images/02.png")
    assert seen["in_training"].tolist() == ["images/02.png"]


def test_new_images_get_a_finding_and_a_map_without_marks(_study, tmp_path):
    for seed in (101, 102):
        save(tmp_path / f"new/{seed}/a.png", picture(seed, 60 * (seed % 2)))
    command = ("predict", _study / "results", "new", "--out", "new.csv", "--maps", "maps")
    radloom(*command)
    ill, well = rows("new.csv")
    assert (ill["predicted"], well["predicted"]) == ("tumour", "normal")
    assert (float(ill["x"]), float(ill["y"])) == pytest.approx(place(101), abs=5)
    drawn = np.asarray(Image.open("maps/101_a_map.png")).astype(int)
    hottest = np.unravel_index((drawn[..., 0] - drawn[..., 2]).argmax(), drawn.shape[:2])
    assert np.divide(hottest[::-1], 4) == pytest.approx(place(101), abs=8)

    model = api.load_model(_study / "results")
    assert model.predict("new", maps="maps")["x"][0] == float(ill["x"])  # its own maps may be replaced
    save(tmp_path / "maps/102_a_map.png", texture(0))
    for maps, cause in (("maps", "is not a map of radloom's"), ("new/maps", "would pass for images")):
        with pytest.raises(RadloomError, match=cause):
            model.predict("new", maps=maps)
    with pytest.raises(RadloomError, match="needs a 2D image"):
        model.predict(np.stack([texture(seed) for seed in range(5)]))


def test_a_model_refuses_tiles_that_have_changed(_study, monkeypatch):
    monkeypatch.setattr("radloom.features.tiles.maps.RINGS", (3, 5, 9, 28))
    with pytest.raises(RadloomError, match="computes tiles differently"):
        api.load_model(_study / "results").predict(picture(1, 60))


def test_only_a_new_or_damaged_image_is_tiled_again(study):
    before = tile_files(study)
    damaged = sorted(study.glob("results/features/*/*.tiles.npy"))[0]
    damaged.write_bytes(damaged.read_bytes().replace(b"\0\0", b"\0\1", 900))
    assert damaged.name in radloom("verify", study / "results", fails=True)
    write_marked(study / "cohort", 37, ("normal", "tumour", "cyst"))
    run(study)
    assert len(before) == 36 and len(tile_files(study) - before) == 2
    radloom("clean", study / "results")
    assert len(tile_files(study)) == 37 and "Nothing changed" in run(study)


def test_under_the_users_split_only_the_training_part_teaches(study):
    header, *lines = (study / "cohort/samples.csv").read_text().splitlines()
    parts = (f"{line},{'test' if at >= 24 else 'train'}" for at, line in enumerate(lines))
    (study / "cohort/samples.csv").write_text("\n".join([f"{header},split", *parts]))
    marks = (study / "cohort/marks.csv").read_text().splitlines()
    (study / "cohort/marks.csv").write_text("\n".join([*marks[:17], "images/26.png,30,30,9"]))  # a cyst
    assert "No tested image has a mark" in run(study)
    assert "from the marks of its training images" in (study / "results/report.html").read_text()
    scores = api.load_model(study / "results").predict([study / f"cohort/images/{at}.png" for at in (25, 26)])
    held_out = next(
        row for row in rows(study / "results/predictions.csv") if row["image_id"] == "images/25.png"
    )
    assert scores["probability_tumour"][0] == pytest.approx(float(held_out["probability_tumour"]))
    assert not any(scores["in_training"])


def test_a_mark_outside_its_image_is_named(study):
    with (study / "cohort/marks.csv").open("a") as file:
        file.write("\nimages/01.png,40,120,5")
    assert (
        "images/01.png: a mark is centred on x = 40, y = 120, but the image is 128 wide and 96 high"
        in run(study, fails=True)
    )


def test_a_volume_among_the_images_turns_the_finder_off_and_is_named(tmp_path):
    write_cohort(tmp_path / "cohort", 4)
    np.save(tmp_path / "cohort/normal/stack.npy", np.stack([texture(seed) for seed in range(5)]))
    (tmp_path / "quick.yaml").write_text(QUICK)
    assert "The finder did not run, since these are volumes: 1 image (normal/stack.npy)" in run(tmp_path)
    assert ("finder", "tiles") not in summary(tmp_path / "results")
    assert not (tmp_path / "results/findings.csv").exists()
    with pytest.raises(RadloomError, match="no finder"):
        api.load_model(tmp_path / "results").predict(texture(0), maps="maps")
