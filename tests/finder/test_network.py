"""`features.network`. The tests that run one need the extra: `make network`."""

import json
import os
import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import radloom as api
from radloom.errors import RadloomError
from radloom.learning.dataset import Dataset, Labels
from radloom.learning.feature_sets import configurations
from radloom.learning.fitting import evaluate, train
from radloom.learning.folds import training_fold
from radloom.learning.settings import EvaluationSettings
from radloom.network import weights
from support.cohorts import disc, texture
from support.lesions import QUICK, picture, place, write_marked
from support.running import radloom, rows, summary

DINO = "facebook/dinov2-small"
COLUMNS = [f"network_l9_mean_{unit}" for unit in range(2000)]
TINY = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 16}


@pytest.fixture(scope="module")
def transformers():
    if not find_spec("transformers"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the extra `network` is not installed")
    import transformers

    return transformers


def tiny(transformers, kind, folder, seed=0):
    """A folder with random weights."""
    transformers.set_seed(seed)
    config = {
        "vit": lambda: transformers.ViTConfig(**TINY),
        "clip": lambda: transformers.CLIPConfig(vision_config=TINY | {"patch_size": 16}, text_config=TINY),
        "resnet": lambda: transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16] * 4, depths=[1] * 4),
        "bert": lambda: transformers.BertConfig(**TINY),
    }[kind]()
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def embed(image, network, mask=None, **more):
    return api.extract(image, mask, {"features": {"network": network, "families": ["network"], **more}})


def test_without_the_extra_one_message_names_it(monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    with pytest.raises(RadloomError, match=r"Install radloom as `radloom\[network\]`"):
        embed(texture(0), "some/model")


def test_its_columns_do_not_drown_the_named_ones():
    random, y = np.random.default_rng(0), np.arange(240) % 2
    X = np.hstack([random.normal(size=(240, 5)) + y[:, None], random.normal(size=(240, 2000))])
    labels, accuracy = Labels(["a", "b"], y, np.arange(240)), []
    fold = training_fold(1, 1, np.arange(80), np.arange(80, 240), labels, 3, 0)
    for others in (COLUMNS, [name.upper() for name in COLUMNS]):
        dataset = Dataset.of(X, labels, [*"abcde", *others])
        outcome = evaluate("svm_rbf", dataset, EvaluationSettings(), False, fold).folds[0]
        accuracy.append(np.mean(outcome.predicted == y[fold.test]))
    assert accuracy[0] > 0.8 > 0.7 > accuracy[1]


def test_selecting_features_keeps_some_of_each_block():
    random, y = np.random.default_rng(0), np.arange(60) % 2
    X = random.normal(size=(60, 2010)) + y[:, None] * np.r_[[0] * 7, [2] * 3, [4] * 2000]
    dataset = Dataset.of(X, Labels(["a", "b"], y, np.arange(60)), [*"abcdefghij", *COLUMNS])
    kept = train("logistic", {}, dataset, EvaluationSettings(select=6))["blocks"].columns_
    assert len(kept) == 6 and sorted(kept[kept < 10]) == [7, 8, 9]


def test_only_three_classifiers_see_its_columns():
    found = configurations(EvaluationSettings(), ["hist_a", "hist_b", *COLUMNS])
    assert {str(name): len(columns) for name, columns in found.items() if len(columns) > 2} == {
        "logistic on network": 2000,
        "ridge on network": 2000,
        "svm_rbf on network": 2000,
        "logistic on all": 2002,
        "ridge on all": 2002,
        "svm_rbf on all": 2002,
    }
    assert found["bagging", "named"] == ["hist_a", "hist_b"]


@pytest.mark.parametrize("kind", ["vit", "clip", "resnet"])
def test_pictures_masks_and_volumes_get_the_family(transformers, kind, tmp_path):
    network, image = tiny(transformers, kind, tmp_path / kind), picture(0, 60)
    mask, far = disc(image.shape, 10, (40, 40)), image.copy()
    far[:, 80:] = far[::-1, 80:]
    whole, masked = embed(image, network), embed(image, network, mask)
    assert len(whole) == 3 * 4 * 16 and np.isfinite(list(whole.values())).all()
    assert masked == embed(far, network, mask) != whole != embed(far, network)
    volume = np.stack([picture(seed, 60) for seed in range(12)])
    for region in (None, np.stack([mask] * 12)):
        assert np.isfinite(list(embed(volume, network, region).values())).all()


def test_weights_that_cannot_be_used_are_named(transformers, tmp_path):
    import safetensors.torch
    import torch

    with pytest.raises(RadloomError, match="is not a local folder, and could not be fetched"):
        embed(texture(0), "./no such folder")
    with pytest.raises(RadloomError, match="is not a vision transformer"):
        embed(texture(0), tiny(transformers, "bert", tmp_path / "text"))
    for name in ("pickled", "short", "partial"):
        tiny(transformers, "vit", tmp_path / name)
    tensors = safetensors.torch.load_file(tmp_path / "partial/model.safetensors")
    torch.save(tensors, tmp_path / "pickled/pytorch_model.bin")
    (tmp_path / "pickled/model.safetensors").unlink()
    os.truncate(tmp_path / "short/model.safetensors", 999)
    safetensors.torch.save_file(
        {key: tensors[key].clone() for key in sorted(tensors)[1:]}, tmp_path / "partial/less"
    )
    (tmp_path / "partial/less").replace(tmp_path / "partial/model.safetensors")
    for name, cause in (
        ("pickled", "can run code"),
        ("short", "cannot be loaded"),
        ("partial", "has no weights for"),
    ):
        with pytest.raises(RadloomError, match=cause):
            embed(texture(0), str(tmp_path / name))


def test_code_that_comes_with_a_network_is_not_run(transformers, tmp_path):
    config = (folder := tmp_path / "custom") / "config.json"
    tiny(transformers, "vit", folder)
    own = {"model_type": "custom", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | own))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(RadloomError, match="cannot be loaded"):
        embed(texture(0), str(folder))
    assert not (tmp_path / "ran").exists()


def test_a_study_with_dinov2(transformers, tmp_path):
    write_marked(tmp_path / "cohort", 16)
    (tmp_path / "quick.yaml").write_text(QUICK.replace("naive_bayes", "svm_rbf, finder_svm"))
    command = ("run", "cohort", "--config", "quick.yaml", f"--set=features.network={DINO}")
    radloom(*command)
    results = tmp_path / "results"
    assert float(summary(results)["finder", "tiles"]["auc"]) > 0.9
    beside = rows(results / "metrics/tables/network.csv")
    assert [row["feature_set"] for row in beside if row["classifier"] == "svm_rbf"] == [
        "named",
        "network",
        "all",
    ]
    page = (results / "report.html").read_text()
    assert "The named features beside the network" in page and f"{DINO}, run in float32" in page
    stored = pd.read_parquet(results / "features.parquet").iloc[1]
    own = embed(tmp_path / "cohort/images/01.png", DINO)
    assert len(own) == 4608 and stored[list(own)].tolist() == pytest.approx(list(own.values()), abs=1e-4)
    assert "Images: 16 new" in radloom(*command, "--set=features.network_precision=bfloat16", "--dry-run")

    moved = shutil.copytree(weights.find_weights(DINO).folder, tmp_path / "moved")
    for network in (None, moved):
        (row,) = api.load_model(results, network=network).predict(picture(101, 60)).to_dict("records")
        assert row["predicted"] == "tumour" and (row["x"], row["y"]) == pytest.approx(place(101), abs=7)
    with pytest.raises(RadloomError, match="not the one that the model was trained with"):
        api.load_model(results, network=tiny(transformers, "vit", tmp_path / "other")).predict(picture(1, 0))
    with (moved / "config.json").open("a") as file:
        file.write(" ")
    assert "Images: 16 new" in radloom(*command, f"--set=features.network={moved}", "--dry-run")
