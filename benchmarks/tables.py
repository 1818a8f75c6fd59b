"""`radloom evaluate` on published radiomics tables."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.accuracy import scores
from benchmarks.measuring import Row, public

ROWS, TARGET = ["selected", "ensemble"], 0.62


def run() -> Iterator[Row]:
    aucs = []
    for path in sorted(public("tables").glob("*.csv.gz")):
        aucs.append(scores("evaluate", path).loc[ROWS, "auc"].groupby(level=0).first())
        yield Row(path.name.removesuffix(".csv.gz"), f"{aucs[-1]['selected']:.3f}")
    mean = pd.DataFrame(aucs).mean()
    measured = f"{mean['selected']:.4f} (`ensemble`: {mean['ensemble']:.4f})"
    yield Row(f"The mean of {len(aucs)} tables", measured, str(TARGET), mean["selected"] >= TARGET)
