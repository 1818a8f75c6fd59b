"""How much it flatters the brain study's winner to be the best of 44 on 15 test images."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.measuring import Row, command, public, scratch
from radloom.learning.feature_sets import configurations
from radloom.learning.fitting import assemble, unchecked
from radloom.settings import load

DRAWS = 100


def run() -> Iterator[Row]:
    command("radloom", "features", public("brain-253"), "--preset", "brain-mri", "--out", out := scratch())
    table = pd.read_parquet(out / "features.parquet").drop_duplicates("group")
    settings, y = load({"preset": "brain-mri"}).evaluation, (table["label"] == "yes").to_numpy()
    sets = [table[names].to_numpy() for names in configurations(settings, list(table.columns[3:])).values()]
    svm, random, winners = assemble("svm_linear", 3, settings)[0], np.random.default_rng(0), []
    for _ in range(DRAWS):
        normal, tumour = (random.permutation(np.flatnonzero(y == label)) for label in (False, True))
        train, test = np.r_[normal[:3], tumour[:11]], np.r_[normal[3:7], tumour[11:22]]
        with unchecked():
            right = np.array([svm.fit(X[train], y[train]).predict(X) == y for X in sets])
        winner = right[right[:, test].mean(axis=1).argmax()]
        # The other images, weighted to the test part's 4 to 11.
        winners.append(
            (winner[test].mean(), (4 * winner[normal[7:]].mean() + 11 * winner[tumour[22:]].mean()) / 15)
        )
    seen, fresh = np.mean(winners, axis=0)
    yield Row("Accuracy of the best of 44: on its 15 test images; on the others", f"{seen:.3f}; {fresh:.3f}")
