"""`radloom predict`."""

from pathlib import Path

import numpy as np

from radloom.api.prediction import Batch, StudyModel
from radloom.base import Record
from radloom.cohort.groups import assign_groups
from radloom.errors import RadloomError, count, some
from radloom.evaluation.learning.folds import Labels
from radloom.evaluation.scoring.measures import Scored, measure, resample, with_intervals
from radloom.launch.terminal import console, print_scores
from radloom.settings import read_assignment
from radloom.spreadsheet import records_to_csv
from radloom.store import atomic

COHORT_SETTINGS = {"labels", "classes", "patient", "mask_label", "columns", "on_bad_image"}
HEADER = ("image_id", "predicted")
SCORES_HEADER = ("classifier", "feature_set", "images_scored")


def predict(results: Path, source: Path, out: Path, assignments: list[str], cores: int) -> None:
    overrides = [read_assignment(text) for text in assignments]
    if fixed := {key for layer in overrides for key in layer} - COHORT_SETTINGS:
        raise RadloomError(
            f"The study fixes {some(sorted(fixed))}. Only {some(sorted(COHORT_SETTINGS))} can be set."
        )
    scores_out = out.with_name(f"{out.stem}_metrics.csv")
    _check_replaceable(out, f"{','.join(HEADER)},probability_", "in_training", source)
    model = StudyModel(results)
    for note in model.notes:
        console.print(note)
    batch = model.measure(source, overrides, cores)
    rows = model.score(batch)
    if rows:
        atomic.write(out, records_to_csv(rows, HEADER))
        console.print(f"Scored {count(len(rows), 'image')}: {out}")
    for column, finding in (("unusual", "Unlike the training images"), ("in_training", "Seen in training")):
        if names := [row["image_id"] for row in rows if row[column]]:
            console.print(
                f"{finding}: {count(len(names), 'image')} ({some(names, 5)}). See the `{column}` column."
            )

    if scores := _external_test(model, batch, rows):
        _check_replaceable(scores_out, ",".join(SCORES_HEADER), "", source)
        atomic.write(scores_out, records_to_csv([scores], SCORES_HEADER))
        console.print(
            f"\nExternal test on {count(scores['images_scored'], 'labelled image')} not seen in training: "
            f"{scores_out}"
        )
        print_scores([scores], "")
    elif _starts_with(scores_out, ",".join(SCORES_HEADER)):
        scores_out.unlink()  # it belonged to the predictions that were just replaced
    if batch.failures:
        listing = "\n  ".join(
            [f"{count(len(batch.failures), 'image')} could not be scored:", *batch.failures.values()]
        )
        if not rows or {"on_bad_image": "skip"} not in overrides:
            raise RadloomError(listing)
        console.print(listing)


def _starts_with(path: Path, start: str, also: str = "") -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.readline(1 << 16)
    return header.startswith(start.encode()) and also.encode() in header


def _check_replaceable(path: Path, start: str, also: str, source: Path) -> None:
    """Only an earlier output of this command, known by its header, is replaced."""
    if path.exists() and (path.resolve() == source.resolve() or not _starts_with(path, start, also)):
        raise RadloomError(f"{path} exists, and is not an output of `radloom predict`. Choose another --out.")


def _external_test(model: StudyModel, batch: Batch, rows: list[Record]) -> Record | None:
    samples = {sample.image_id: sample for sample in batch.samples}
    rows = [row for row in rows if samples[row["image_id"]].label and not row["in_training"]]
    classes = {label: model.class_of(label) for label in {samples[row["image_id"]].label for row in rows}}
    if unknown := sorted(label for label, name in classes.items() if name is None):
        console.print(
            f"Not scored against labels that the model lacks: {some(unknown)}. It has {some(model.classes)}."
        )
    rows = [row for row in rows if classes[samples[row["image_id"]].label]]
    if not rows:
        return None
    tested = [samples[row["image_id"]] for row in rows]
    ties = [{"image_id": s.image_id, "patient": s.patient, "group": s.group} for s in tested]
    assign_groups(ties)
    groups = np.unique([tie["group"] for tie in ties], return_inverse=True)[1]
    labels = Labels(
        model.classes, np.array([model.classes.index(str(classes[s.label])) for s in tested]), groups
    )
    scored = Scored(
        np.arange(len(rows)),
        np.array([[row[f"probability_{name}"] for name in model.classes] for row in rows]),
        np.array([model.classes.index(row["predicted"]) for row in rows]),
    )
    values = with_intervals(measure([scored], labels, resample(groups, [scored.rows], seed=0)))
    return {name: model.about[name] for name in SCORES_HEADER[:2]} | {"images_scored": len(rows)} | values
