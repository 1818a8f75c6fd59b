"""The AUC of a plain run on lung-nodules, against PyRadiomics' features under the same evaluation."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.accuracy import interval, scores
from benchmarks.measuring import Row, public, scratch
from benchmarks.volumes import nodule_pairs, theirs


def run() -> Iterator[Row]:
    own = scores("run", public("lung-nodules")).loc["selected"]
    yield Row("lung-nodules: radloom", interval(own))
    sheet, pairs = nodule_pairs()
    features = pd.DataFrame(theirs("PyRadiomics", pairs, 1, 1)[1])
    table = features.assign(image_id=sheet["image"], label=sheet["label"], patient=sheet["patient"])
    table.to_csv(path := scratch() / "table.csv", index=False)
    peer = scores("evaluate", path).loc["selected"]
    yield Row("lung-nodules: PyRadiomics", interval(peer), "no more than radloom", own["auc"] >= peer["auc"])
