"""The `selected` AUC of a plain `radloom run`, against PyRadiomics' features under the same evaluation.

PYRADIOMICS_PYTHON names an interpreter that has envs/pyradiomics.txt installed.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.measuring import Row, command, public, scratch
from radloom.learning.feature_sets import families
from radloom.scoring.scores import Estimate

SETS = {"brain-253": 0.975, "lgg-flair": 0.955, "breast-ultrasound": 0.86, "all-mias": None}
FIRST_FIVE = ["hist", "glcm", "fft", "dwt", "gabor"]


def scores(*arguments: object, out: Path | None = None) -> pd.DataFrame:
    command("radloom", *arguments, "--out", out := out or scratch())
    return pd.read_csv(out / "metrics/summary.csv", index_col="classifier")


def interval(row: pd.Series) -> str:
    return str(Estimate(row["auc"], row["auc_low"], row["auc_high"]))


def ablation(name: str, table: Path) -> Iterator[Row]:
    """By logistic regression, which is fast enough to run twice for each family."""
    every = list(families(list(pd.read_parquet(table).columns[3:])))
    sets = {"all": every, "first five": FIRST_FIVE}
    for family in every:
        sets |= {family: [family], f"no {family}": [other for other in every if other != family]}
    settings = json.dumps({"classifiers": ["logistic"], "feature_sets": sets})
    auc = scores("evaluate", table, "--set", f"evaluation={settings}").set_index("feature_set")["auc"]
    yield Row(f"{name}, logistic: all families; the first five", f"{auc['all']:.3f}; {auc['first five']:.3f}")
    for family in every:
        yield Row(
            f"{name}, logistic: {family} alone; all but it", f"{auc[family]:.3f}; {auc[f'no {family}']:.3f}"
        )


def set_aside(table: Path) -> Row:
    """Every second patient of lgg-flair had no part in choosing the features."""
    rows = pd.read_parquet(table)
    rows[rows["group"].isin(sorted(set(rows["group"]))[1::2])].to_parquet(half := scratch() / "half.parquet")
    return Row("lgg-flair, the set-aside half alone", interval(scores("evaluate", half).loc["selected"]))


def run() -> Iterator[Row]:
    for name, target in SETS.items():
        classes = ["--set", "classes=[normal,malignant]"] * (name == "all-mias")
        found = scores("run", public(name), *classes, out=(results := scratch())).loc["selected"]
        yield Row(f"{name}: radloom", interval(found), str(target or ""), target and found["auc"] >= target)
        if python := os.environ.get("PYRADIOMICS_PYTHON"):
            script, table = Path(__file__).with_name("pyradiomics_table.py"), scratch() / "table.csv"
            command(os.path.abspath(python), script, results, table)
            yield Row(f"{name}: PyRadiomics", interval(scores("evaluate", table).loc["selected"]))
        else:
            yield Row(f"{name}: PyRadiomics", "not run: PYRADIOMICS_PYTHON is not set")
        if name == "lgg-flair":
            yield set_aside(results / "features.parquet")
        if target:
            yield from ablation(name, results / "features.parquet")
