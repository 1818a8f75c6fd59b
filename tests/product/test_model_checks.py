"""A model folder may come from anywhere, so it is checked before it is trusted."""

import json
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

import radloom as api
from radloom.cohort.case import Case
from radloom.cohort.likenesses import Likenesses
from radloom.digests import sha256
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.folds import training_fold
from radloom.learning.settings import EvaluationSettings
from support.models import fit_model
from support.running import ROOT, call


def write_model(folder, name, seed=0, tamper=lambda pipeline: None):
    """With hashes that fit, as someone who meant harm would write it."""
    everyone, settings = np.arange(40), EvaluationSettings(trees=5)
    labels = Labels(["a", "b"], everyone % 2, everyone)
    dataset = Dataset.of(np.random.default_rng(seed).normal(size=(40, 3)) + labels.y[:, None], labels)
    model = fit_model(name, dataset, training_fold(0, 0, everyone, everyone[:0], labels, 3, 0), settings)
    tamper(model.members[0].pipeline)
    versions, stored = (
        {"scikit-learn": saved_model.sklearn.__version__},
        {"evaluation": settings.model_dump()},
    )
    about = saved_model.About(name, "all", dataset.columns, stored, False, False, False, versions)
    Path(folder).mkdir()
    for file, data in saved_model.dump(
        model, about, dataset, everyone, Likenesses.of([Case(str(at)) for at in everyone])
    ):
        Path(folder, file).write_bytes(data)
    return Path(folder)


def edit(folder, change, seal=True):
    described = json.loads((folder / "model.json").read_text())
    change(described)
    (folder / "model.json").write_text(text := json.dumps(described, indent=1))
    if seal:
        with ZipFile(folder / "pipelines.skops", "a") as archive:
            archive.comment = sha256(text.encode()).encode() if described["format_version"] > 1 else b""


def put(array, value):
    array.flat[0] = value


TAMPERINGS = {
    "a tree's child outside it": ("tree", lambda p: put(p[-1].children_, 10**6), "points outside"),
    "a tree that loops": ("tree", lambda p: put(p[-1].children_[:, 1], 0), "points outside"),
    "a tree's feature": ("tree", lambda p: put(p[-1].feature_, 99), "points outside"),
    "a forest that loops": ("bagging", lambda p: put(p[-1].children_, 0), "points outside"),
    "a forest's leaves": ("bagging", lambda p: setattr(p[-1], "shares_", p[-1].shares_[:3]), "cut short"),
    "a support vector": ("svm_rbf", lambda p: put(p[-1].support_, 10**6), "no training row"),
    "a cache folder": ("logistic", lambda p: p.set_params(memory="."), "no plain pipeline"),
    "another step": ("logistic", lambda p: p.steps.insert(1, ("more", p[1])), "steps are not those"),
    "a foreign function": (
        "logistic",
        lambda p: p.steps.insert(1, ("f", FunctionTransformer(shutil.which))),
        r"shutil\.which.*not loaded",
    ),
}


@pytest.mark.parametrize("case", TAMPERINGS)
def test_a_tampered_pipeline_is_refused(case):
    name, tamper, cause = TAMPERINGS[case]
    with pytest.raises(api.RadloomError, match=cause):
        api.load_model(write_model("model", name, tamper=tamper))


@pytest.mark.parametrize(
    "parameters", [{"memory": "."}, {"verbose": 1}, {"classify__max_iter": 10**9}, {"classify__C": 1e30}]
)
def test_a_forced_refit_takes_only_what_tuning_could_have_chosen(parameters):
    folder = write_model("model", "logistic")
    edit(folder, lambda described: described["versions"].update({"scikit-learn": "0.1"}))
    assert saved_model.load(folder).refitted
    edit(folder, lambda described: described["members"][0].update(parameters=parameters))
    with pytest.raises(api.RadloomError, match="damaged"):
        api.load_model(folder)


@pytest.mark.parametrize("cover", [{}, {"versions": {"scikit-learn": "0.1"}}, {"format_version": 1}])
def test_an_edited_model_is_refused_whatever_versions_it_claims(cover):
    folder = write_model("model", "knn")
    edit(folder, lambda described: described.update(cover, classes=["b", "a"]), seal=False)
    with pytest.raises(api.RadloomError, match="was edited"):
        api.load_model(folder)


def test_loading_a_model_leaves_pytorch_alone(tmp_path):
    (tmp_path / "site/torch.py").parent.mkdir()
    (tmp_path / "site/torch.py").write_text("raise SystemExit('PyTorch was imported')")
    write_model("model", "knn")
    program = (
        "import sys; sys.path.insert(0, 'site'); import radloom; print(radloom.load_model('model').classes)"
    )
    assert "['a', 'b']" in call(sys.executable, "-c", program)


def test_a_model_survives_windows_line_endings():
    path = write_model("model", "knn") / "model.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert api.load_model("model").classes == ["a", "b"]


def test_a_model_names_no_file_to_read():
    edit(
        folder := write_model("model", "knn"), lambda described: described["settings"].update(labels="a.csv")
    )
    with pytest.raises(api.RadloomError, match="it sets labels"):
        api.load_model(folder)


@pytest.mark.parametrize("name", ["training.npz", "pipelines.skops"])
@pytest.mark.parametrize("version", [1, 2])
def test_another_studys_file_is_refused(name, version):
    folder, other = write_model("one", "logistic"), write_model("other", "logistic", seed=1)
    if version == 1:
        for each in (folder, other):
            edit(each, lambda described: described.update(format_version=1))
    assert not saved_model.load(folder).refitted
    shutil.copy(other / name, folder)
    with pytest.raises(api.RadloomError, match="fitted on other rows" if version == 1 else "another model's"):
        api.load_model(folder)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"null", b"\xff\x00junk"])
@pytest.mark.parametrize("name", ["model.json", "training.npz", "pipelines.skops"])
def test_a_damaged_file_gives_a_message(name, content):
    folder = Path(shutil.copytree(ROOT / "tests/product/format_1/model", "model"))
    edit(
        folder,
        lambda described: described["versions"].update({"scikit-learn": saved_model.sklearn.__version__}),
    )
    (folder / name).write_bytes(content)
    with pytest.raises(api.RadloomError, match="damaged or incomplete"):
        api.load_model(folder)
