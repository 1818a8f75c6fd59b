"""Every classifier's fits to predictions.csv and the tables in metrics/."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from radloom.base import Record
from radloom.cohort import demo
from radloom.errors import count
from radloom.evaluation.feature_sets import table_rows
from radloom.evaluation.scoring.differences import differences
from radloom.evaluation.scoring.measures import with_intervals
from radloom.evaluation.scoring.scoreboard import MAJORITY, METADATA, SELECTED, Scoreboard
from radloom.evaluation.scoring.verdict import judge
from radloom.spreadsheet import records_to_csv, to_csv
from radloom.steps.job import Job
from radloom.steps.study import Study

SWEPT = {"bagging": "trees", "knn": "k"}


def run(job: Job) -> Record:
    study = Study(job)
    fits = {name: study.read_fits(name) for name in study.configurations}
    metadata = study.read_fits(METADATA)[""] if "metadata" in job.plan.classifiers else None
    candidates = {name: variants[""] for name, variants in fits.items()}
    board = Scoreboard(study.labels, study.folds, candidates, metadata, study.settings.seed)

    rows, X = study.training_rows, study.features(study.columns)
    patients = np.array([row["patient"] or row["group"] for row in study.samples], object)
    tables: dict[str, list[Record]] = defaultdict(list)
    tables["comparison"] = board.comparison()
    tables["features"] = differences(X, rows, study.columns, study.labels)
    tables["patients"] = board.by_patient(patients, study.settings)
    tables["classes"] = board.by_class() if len(study.labels.classes) > 2 else []
    tables["sites"] = board.by_site(study.column("site")) if study.design.scheme == "site" else []
    tables["copies"] = copies = study.copies()
    for name in board.outcomes:
        tables[name.classifier] += board.by_fold(name)
    for name, variants in fits.items():
        for value in filter(None, variants):
            row = (
                name._asdict()
                | {SWEPT[name.classifier]: value}
                | with_intervals(board.measure(variants[value]))
            )
            tables[f"tables/{name.classifier}_{SWEPT[name.classifier]}"].append(row)
    for title, table in study.settings.tables.items():
        if names := table_rows(table, board.candidates):
            tables[f"tables/{title}"] = listed = board.table(table)
            tables["tables_compared"].append(_overview(title, listed, listed[names.index(board.best(names))]))
    for title, records in tables.items():
        if records:
            job.publish(f"metrics/{title}.csv", records_to_csv(records))
    if study.settings.export_features:
        cells = (
            (row["image_id"], row["label"], *values.tolist())
            for row, values in zip(study.samples, X, strict=True)
        )
        job.publish("metrics/feature_values.csv", to_csv(("image_id", "label", *study.columns), cells))
    del X

    header = ("image_id", "classifier", "feature_set", "repeat", "fold", "label", "predicted")
    scores = (f"probability_{name}" for name in study.labels.classes)
    job.publish("predictions.csv", to_csv((*header, *scores), _predictions(study, board)))
    verdict = judge(board)
    if conflicts := sum(row["labels_conflict"] for row in copies):
        verdict["warnings"].append(
            f"Copies of one picture have different labels: {count(conflicts, 'image')} in metrics/copies.csv."
        )
    synthetic = [demo.NOTE] if demo.NOTE in job.plan.notes else []
    job.publish(
        "metrics/verdict.txt", "\n".join([verdict["text"], *verdict["warnings"], *synthetic, ""]).encode()
    )
    job.publish(
        "metrics/summary.csv",
        records_to_csv([row | {"cohort": "synthetic"} if synthetic else row for row in board.summary()]),
    )
    return verdict | {
        "best": board.best(board.candidates),
        "groups": int(study.labels.groups.max()) + 1,
        "resamples": board.weights.shape[1] - 1,
    }


def _predictions(study: Study, board: Scoreboard) -> Iterator[tuple[object, ...]]:
    ids, classes = study.column("image_id"), np.array(study.labels.classes, object)
    for name, outcomes in board.outcomes.items():
        for fold, outcome in zip(study.folds, outcomes if name != MAJORITY else (), strict=False):
            actual, called = classes[study.labels.y[fold.test]], classes[outcome.predicted]
            for image, *said, scores in zip(
                ids[fold.test], actual, called, outcome.probabilities.tolist(), strict=True
            ):
                yield image, *name, fold.repeat, fold.number, *said, *scores


def _overview(title: str, rows: list[Record], best: Record) -> Record:
    """A table in one line. Its last row is the pick among the others, or its only one."""
    listed = [row for row in rows if row["classifier"] != SELECTED.classifier]
    line = {"table": title, "configurations": len(listed), "best": best["feature_set"]}
    for measure in ("accuracy", "precision", "sensitivity", "specificity", "auc"):
        line[f"mean_{measure}"] = float(np.mean([row[measure] for row in listed]))
        line |= {f"best_{measure}": best[measure], f"selected_{measure}": rows[-1][measure]}
    return line
