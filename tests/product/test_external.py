"""A model knows its training cases again, by every tie, and reads a new cohort as its study read the old."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import radloom as api
from benchmarks.copies import augmented
from radloom.api.external import external_test
from radloom.cohort.resaved import find_resaved
from radloom.features.extractor import Extractor
from radloom.learning.novelty import Novelty
from radloom.measure import prepare
from radloom.settings import load
from support import dicom
from support.cohorts import save, texture, write_cohort
from support.running import radloom, rows

QUICK = {"features": {"families": ["hist"]}, "evaluation": {"classifiers": ["naive_bayes"], "repeats": 1}}


def examine(model, source):
    """Which training image each is tied to, and how many images each row of the test scored."""
    predictions = model.score(batch := model.measure(source, [], 1))
    scores = external_test(model, batch, predictions).scores
    seen = {item.case.image_id: item.seen.image_id for item in predictions if item.seen.image_id}
    return seen, {score.context["tested"]: score.context["images_scored"] for score in scores}


def scan(path, seed, patient, study):
    made = dicom.dataset(
        texture(seed, lesion=70 * ("yes" in path.parts)), PatientID=patient, StudyInstanceUID=f"1.{study}"
    )
    dicom.write(path, made)


def test_dicom_ids_tie_a_new_case_to_training_and_another_key_cannot_check(tmp_path, monkeypatch):
    for at in range(8):
        scan(tmp_path / "old" / ("no", "yes")[at % 2] / f"{at}.dcm", at, f"P{at}", at)
    for at, (patient, study) in enumerate([("P3", 20), ("", 4), ("Q", 21), ("R", 22), ("S", 23), ("", 20)]):
        scan(tmp_path / "new" / ("no", "yes")[at % 2] / f"{at}.dcm", 10 + at, patient, study)
    model = api.load_model(api.run("old", settings=QUICK).out)
    seen = {"no/0.dcm": "yes/3.dcm", "yes/1.dcm": "no/4.dcm", "yes/5.dcm": "yes/3.dcm"}
    assert examine(model, "new") == (seen, {"all": 3})
    assert list(model.predict([tmp_path / "new/no/0.dcm"])["in_training"]) == ["yes/3.dcm"]

    monkeypatch.setenv("RADLOOM_KEY_FILE", str(tmp_path / "another key"))
    said = radloom("predict", "results", "new", "--out", "out.csv")
    assert "Not an external test" in said and "External test" not in said
    assert [row["tested"] for row in rows("out_metrics.csv")] == ["overlap not checked"]


def test_only_an_id_that_would_have_matched_makes_a_test_external(tmp_path):
    def sheet(folder, ids, first, place="{at}"):
        paths = [
            f"{folder}/{('no', 'yes')[at % 2]}/{place.format(at=at, half=at // 4)}.dcm" for at in range(8)
        ]
        for at, path in enumerate(paths):
            scan(tmp_path / path, first + at, ids.format(at), first + at)
        return pd.DataFrame(
            {"label": ["no", "yes"] * 4, "patient": [f"P{at}" for at in range(8)], "path": paths}
        )

    old = sheet("old", "MRN{}", 0)
    old.assign(id=old["patient"]).to_csv("old.csv", index=False)
    model = api.load_model(api.run("old.csv", settings=QUICK).out)
    new = sheet("blank", "", 10).assign(image_id=list("hgfedcba")).set_axis(range(20, 12, -1))
    new.to_csv("new.csv", index=False)
    seen = dict(zip(new["image_id"], new["patient"], strict=True))
    assert examine(model, "new.csv") == examine(model, new) == (seen, {})
    assert model.predict(new)["in_training"].to_dict() == new["patient"].to_dict()

    sheet("placeholder", "HOSPITAL", 20), sheet("batches", "", 30, "batch{half}/{at}")
    (
        sheet("scanners", "", 40, "ge{half}/{at}"),
        sheet("people", "", 50, "P2{at}/x"),
        sheet("others", "Z{}", 60),
    )
    for folder in ("blank", "placeholder", "batches", "scanners"):
        assert examine(model, folder) == ({}, {"overlap not checked": 8}), folder
    assert examine(model, "people") == examine(model, "others") == ({}, {"all": 8})
    with pytest.raises(api.RadloomError, match="no images"):
        model.predict(pd.DataFrame())


RESAVINGS = {
    "15 digits": np.vectorize(lambda value: float(f"{value:.15g}")),
    "4 digits": np.vectorize(lambda value: float(f"{value:.4g}")),
    "float32": lambda values: values.astype("f4").astype(float),
    "2 decimals": lambda values: values.round(2),
    "2 decimals as float32": lambda values: values.round(2).astype("f4").astype(float),
}


def resaved(old, new):
    ids = [list(map(str, range(len(rows)))) for rows in (old, new)]
    return dict(find_resaved(old, new, np.arange(len(old)), *ids))


@pytest.mark.parametrize("how", RESAVINGS)
def test_resaved_rows_are_found_among_new_ones(how):
    values = np.random.default_rng(0).normal(size=(400, 6)) * [1, 1, 10, 1000, 1e-4, 1]
    values[::7, 1], values[:, 5] = np.nan, values[:, 5] > 0
    expected = {at: 190 + at for at in range(10)}
    assert resaved(values[:200], RESAVINGS[how](values[190:])) == expected
    assert resaved(RESAVINGS[how](values[:200]), values[190:]) == expected
    assert resaved(values[:200], RESAVINGS[how](values[5:6])) == {0: 5}
    assert len(resaved(values[:200, :2], RESAVINGS[how](values[199::-1, :2]))) == 200


def test_coarse_rows_that_agree_by_chance_are_not_copies():
    random = np.random.default_rng(0)
    size = random.lognormal(1, 0.5, (600, 1)).round(1)
    for values in (
        random.integers(3, size=(600, 4)) * 1.0,
        random.normal(size=(600, 2)).round(1),
        np.hstack([size, size**2 * np.pi, size**3 * np.pi / 6]),
        np.hstack([size, random.integers(30, 90, (600, 1))]),
    ):
        assert resaved(values[:300], values[300:]) == {}


def test_a_table_is_known_again_and_a_dataframe_keeps_its_rows():
    y = np.arange(40) % 2
    old = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)) + 6 * y[:, None]).add_prefix("f")
    old.assign(label=y).to_csv("old.csv", index=False)
    model = api.load_model(api.run("old.csv", settings=QUICK | {"mode": "evaluate"}).out)
    new = old.round(3).assign(label=y, id=[f"s{at}" for at in range(40)]).sample(frac=1, random_state=0)
    assert examine(model, new) == ({f"s{at}": f"{at + 1:02}" for at in range(40)}, {})
    scores = model.predict(new)
    assert scores["image_id"].equals(new["id"]) and scores["predicted"].astype(int).equals(new["label"])

    (gap := old[1:2].assign(f0=np.nan)).to_csv("gap.csv", index=False)
    assert [*model.predict(gap)["predicted"], *model.predict("gap.csv")["predicted"]] == ["1", "1"]
    for frame, cause in (
        (old.assign(f0=np.nan), "no values in"),
        (old[["f1"]], "lacks 2"),
        (old[:0], "no rows"),
    ):
        with pytest.raises(api.RadloomError, match=cause):
            model.predict(frame)


def test_the_patient_pattern_is_remembered(tmp_path):
    for folder, first in (("old", 0), ("new", 6)):
        for at in range(first, first + 8):
            save(tmp_path / folder / ("no", "yes")[at % 2] / f"P{at}_{folder}.png", texture([first, at]))
    model = api.load_model(api.run("old", settings=QUICK | {"patient": r"(P\d+)_"}).out)
    seen = {"no/P6_new.png": "no/P6_old.png", "yes/P7_new.png": "yes/P7_old.png"}
    assert examine(model, "new") == (seen, {"new patients": 6, "with training patients' ids": 8})
    assert examine(model, write_cohort(tmp_path / "unnamed", 2, ("no", "yes"), seed=9)) == (
        {},
        {"overlap not checked": 4},
    )


def test_an_altered_copy_of_a_training_image_gives_away_its_whole_patient(finished, tmp_path):
    for at in range(4):
        save(tmp_path / f"new/{('normal', 'tumour')[at % 2]}/p{at}/own.png", texture(500 + at))
    source = Image.open(finished / "images/normal/04.png").resize((144, 144))
    (tmp_path / "new/normal/p0/turned.jpg").write_bytes(augmented(source, np.random.default_rng(0)))
    seen = dict.fromkeys(["normal/p0/own.png", "normal/p0/turned.jpg"], "normal/04.png")
    assert examine(api.load_model(finished / "results"), "new") == (seen, {"all": 3})


def test_a_table_is_tested_on_the_studys_label_and_never_on_its_groups(tmp_path):
    def table(seed, first):
        y = np.arange(40) % 2
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 3)) + 6 * y[:, None]).add_prefix(
            "f"
        )
        return frame.assign(
            recurrence=y, outcome=np.arange(40) // 2 % 2, group=[f"g{first + at}" for at in range(40)]
        )

    table(0, 0).to_csv("old.csv", index=False)
    model = api.load_model(
        api.run("old.csv", settings=QUICK | {"mode": "evaluate", "columns": {"label": "recurrence"}}).out
    )
    new = table(1, 40).assign(recurrence=lambda frame: frame["recurrence"] * 1.0)
    (score,) = external_test(model, batch := model.measure(new, [], 1), model.score(batch)).scores
    assert score.auc == 1 and list(model.predict(new)["predicted"]) == ["0", "1"] * 20
    assert examine(model, new.drop(columns="recurrence")) == ({}, {})
    seen, scored = examine(model, table(2, 0))
    assert len(seen) == 40 and not scored


def test_predict_takes_one_image_in_any_form(finished, tmp_path):
    model, picture = api.load_model(finished / "results"), texture(7)
    expected = model.predict(path := save(tmp_path / "x.png", picture))["probability_tumour"].tolist()
    frame = pd.DataFrame({"label": ["normal"], "image": [path]})
    for form in (picture, np.dstack([picture] * 3), np.stack([picture] * 5), Image.fromarray(picture), frame):
        assert model.predict(form)["probability_tumour"].tolist() == pytest.approx(expected, abs=0.01)


def test_unusual_flags_another_anatomy_and_few_of_the_models_own_kind(shared):
    def look(paths):
        done = [prepare(path, [], load({})) for path in paths]
        extractor = Extractor(load({}).features, masked=False)
        features = [np.concatenate(list(extractor(item.image, None).values())) for item in done]
        return np.array(features), np.array([np.frombuffer(item.thumbnail, np.uint8) for item in done])

    slices = sorted((shared / "data/lgg-flair/images").iterdir())[::3]
    patients = pd.factorize(np.array([path.name[:12] for path in slices]))[0]
    (features, thumbnails), trained = look(slices), patients % 3 > 0
    novelty = Novelty(features[trained], thumbnails[trained], patients[trained])
    assert np.mean(novelty.scores(features[~trained], thumbnails[~trained]) > novelty.limit) <= 0.05
    for name in ("breast-ultrasound", "cbis-masses"):
        others = look(sorted((shared / "data" / name / "images").iterdir())[:20])
        assert np.mean(novelty.scores(*others) > novelty.limit) >= 0.9
