"""Families from the user's own files, and the cache key that each family has."""

import json
import sys

import pandas as pd
import pytest

import radloom as api
from radloom.cache.code import behind
from radloom.cache.keys import array_code, family_code
from radloom.features.registry import BUILT_IN
from radloom.settings import load
from support.cohorts import texture
from support.plugins import times_computed, write_plugin
from support.running import call, outputs, quick, radloom, rows

LOADED = """
import json, pathlib, sys
import numpy as np
{program}
files = [module.__file__ for name, module in sys.modules.items() if name.startswith("radloom.")]
print(json.dumps([files, sorted({{name.partition(".")[0] for name in sys.modules}})]))
"""
EVERY_READER = """
import importlib, radloom.measure, radloom.cache.arrays
from radloom.images.readers import SIGNATURES
for *_, kind in SIGNATURES:
    importlib.import_module(f"radloom.images.readers.{kind}")
"""
ONE_FAMILY = """
from radloom.features.families.{name} import FAMILY
from radloom.features.family import View
from radloom.images.image import Image
image = Image(np.random.default_rng(0).uniform(0, 255, (1, 40, 40)).astype(np.float32))
FAMILY.compute(View(image, np.ones((40, 40), bool), {{}}, ["{name}"]), FAMILY.options())
"""
LIBRARIES = {"PIL": "pillow", "pywt": "pywavelets", "skimage": "scikit-image", "sklearn": "scikit-learn"}
LIBRARIES |= {name: name for name in ("numpy", "scipy", "nibabel", "pydicom", "tifffile", "netpbmfile")}


def test_adding_tuning_or_editing_a_family_computes_only_that_one(finished):
    def computed(*plugins, tail=25):
        settings = (f"features.plugins={list(plugins)}", f"features.spread.tail={tail}")
        quick("features", finished, *(f"--set={item}" for item in settings))
        return times_computed(finished), times_computed(finished, "other")

    spread, _ = write_plugin(finished), write_plugin(finished, "other")
    assert computed("spread.py") == (20, 0)
    assert computed("spread.py", "other.py") == (0, 20)
    assert computed("spread.py", "other.py", tail=10) == (20, 0)
    spread.write_text(spread.read_text().replace("high - low", "2 * (high - low)"))
    assert computed("spread.py", "other.py", tail=10) == (20, 0)

    sample = rows(finished / "results/samples.csv")[0]
    stored = (
        pd.read_parquet(finished / "results" / sample["features"]).set_index("feature")["value"].to_dict()
    )
    features = {
        "families": ["hist", "glcm"],
        "plugins": [spread, finished / "other.py"],
        "spread": {"tail": 10},
    }
    settings = {"preprocess": {"size": 48}, "features": features}
    assert stored == api.extract(finished / "images" / sample["image"], None, settings)
    api.run(finished / "images", finished / "fresh", settings | {"mode": "features"})
    assert outputs(finished / "fresh") == outputs(finished / "results")


def test_a_plugins_key_covers_the_modules_beside_it_and_its_libraries(tmp_path):
    (tmp_path / "helpers.py").write_text("try: import yaml, \\\n openpyxl.styles as styles\nexcept: pass\n")
    (tmp_path / "mine.py").write_text("from helpers import *\n")
    code = behind(tmp_path / "mine.py")
    assert tmp_path / "helpers.py" in code.files and code.libraries.keys() == {"pyyaml", "openpyxl"}


@pytest.mark.parametrize("name", ["the array", "a fit", *BUILT_IN])
def test_a_key_covers_all_the_code_that_really_runs(name):
    program, code = ONE_FAMILY.format(name=name), name in BUILT_IN and family_code(name, load({}))
    if name == "the array":
        program, code = EVERY_READER, array_code()
    elif name == "a fit":
        program = "import radloom.learning.fitting, radloom.learning.forest, radloom.learning.pairwise"
        code = behind("learning/fitting.py")
    files, modules = json.loads(call(sys.executable, "-c", LOADED.format(program=program)))
    assert set(files) <= set(map(str, code.files))
    assert {LIBRARIES[module] for module in modules if module in LIBRARIES} <= code.libraries.keys()


def test_a_family_does_not_depend_on_the_code_of_the_others():
    assert [path.name for path in family_code("hist", load({})).files if path.stem in BUILT_IN] == ["hist.py"]
    assert not [path for path in array_code().files if {"features", "learning"} & set(path.parts)]


def test_a_model_needs_to_be_given_its_plugin_and_notices_an_edit(finished):
    spread = write_plugin(finished)
    quick("run", finished, "--set", "features.plugins=[spread.py]")
    predict = ("predict", "results", "images", "--out", "out.csv")
    times_computed(finished)
    assert "never loads one by itself" in radloom(*predict, cwd=finished, fails=True)
    assert not times_computed(finished)
    spread.write_text(spread.read_text() + "# This changes no value.\n")
    assert "Scored 20 images" in radloom(*predict, "--set", "features.plugins=[spread.py]", cwd=finished)

    spread.write_text(spread.read_text().replace("high - low", "2 * (high - low)"))
    model = api.load_model(finished / "results", plugins=[spread])
    with pytest.raises(
        api.RadloomError, match=r"1 feature differently.*\(spread_iqr\)\. Run the study again"
    ):
        model.predict([texture(0)])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("hist", "", "", "is taken"),
        ("My family", "", "", "plain name"),
        ("spread", "FAMILY =", "OTHER =", "must define FAMILY"),
        ("spread", "import numpy", "import nonesuch", "failed at line 2: ModuleNotFoundError"),
        ("spread", "float(high)", "1 / 0", r"spread.py failed at line \d+: ZeroDivisionError"),
        ("spread", '"spread_high": "A', '"high": "A', "must start with spread_, unlike high"),
        ("spread", '"spread_high": float', '"spread_low": float', "'spread_high', but gave no value"),
    ],
)
def test_a_wrong_plugin_says_why(name, old, new, message, tmp_path):
    path = write_plugin(tmp_path, name)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(api.RadloomError, match=message):
        api.extract(texture(0), None, {"features": {"plugins": [path]}})
