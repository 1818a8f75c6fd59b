"""How often `unusual` flags a model's own kind of image, and another anatomy."""

from collections.abc import Iterator

import pandas as pd

import radloom
from benchmarks.measuring import Row, public, scratch
from radloom.cohort.discover import discover
from radloom.settings import load

ANATOMY = {
    "brain-253": "brain",
    "lgg-flair": "brain",
    "breast-ultrasound": "ultrasound",
    "cbis-masses": "film",
}
SETTINGS = {
    "masks": "none",
    "evaluation": {"classifiers": ["logistic"], "feature_sets": ["all"], "repeats": 1},
}
MOST_OTHERS = 120


def run() -> Iterator[Row]:
    """Each model is trained on two of every three groups."""
    sheets = {}
    for name in ANATOMY:
        cohort = discover(public(name), load({}), labelled=True)
        rows = [(cohort.path_of(case.image), case.label, case.ties.patient) for case in cohort.cases]
        sheets[name] = pd.DataFrame(rows, columns=["image", "label", "patient"])
    for name, sheet in sheets.items():
        held = pd.factorize(sheet["patient"].where(sheet["patient"] != "", sheet["image"]))[0] % 3 == 0
        sheet[~held].to_csv(training := scratch() / "training.csv", index=False)
        model = radloom.load_model(radloom.run(training, scratch(), SETTINGS).out)
        own = model.predict(sheet[held], cores=2).query("in_training == ''")["unusual"].mean()
        yield Row(f"Unusual to a model of {name}: its own kind", f"{own:.1%}", "5%", own <= 0.05)
        for other in (other for other in sheets if ANATOMY[other] != ANATOMY[name]):
            share = model.predict(sheets[other].sample(MOST_OTHERS, random_state=0), cores=2)[
                "unusual"
            ].mean()
            yield Row(f"Unusual to a model of {name}: {other}", f"{share:.0%}", "90%", share >= 0.9)
