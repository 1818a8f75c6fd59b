"""`radloom predict`."""

import re
from pathlib import Path

from radloom.api import external
from radloom.api.prediction import StudyModel
from radloom.errors import RadloomError, count, some
from radloom.evaluation.scoring.measures import MEASURES
from radloom.launch.terminal import console, print_scores
from radloom.settings import read_assignment
from radloom.spreadsheet import records_to_csv
from radloom.store import atomic

COHORT_SETTINGS = {"labels", "classes", "patient", "mask_label", "columns", "on_bad_image"}
PREDICTIONS = r'image_id,predicted,(probability_[^,]*,|"probability_.*?",)+unusual,in_training'
SCORES = ",".join([*external.HEADER, *(f"{name},{name}_low,{name}_high" for name in MEASURES)])


def predict(results: Path, source: Path, out: Path, assignments: list[str], cores: int) -> None:
    overrides = [read_assignment(text) for text in assignments]
    if fixed := {key for layer in overrides for key in layer} - COHORT_SETTINGS:
        raise RadloomError(
            f"The study fixes {some(sorted(fixed))}. Only {some(sorted(COHORT_SETTINGS))} can be set."
        )
    scores_out = out.with_name(f"{out.stem}_metrics.csv")
    _check_replaceable(out, PREDICTIONS, source)
    model = StudyModel(results)
    for note in model.notes:
        console.print(note)
    batch = model.measure(source, overrides, cores)
    rows = model.score(batch)
    if rows:
        atomic.write(out, records_to_csv(rows))
        console.print(f"Scored {count(len(rows), 'image')}: {out}")
    for column, finding in (("unusual", "Unlike the training images"), ("in_training", "Seen in training")):
        if names := [row["image_id"] for row in rows if row[column]]:
            console.print(
                f"{finding}: {count(len(names), 'image')} ({some(names, 5)}). See the `{column}` column."
            )

    scores, notes = external.external_test(model, batch.samples, rows)
    if scores:
        _check_replaceable(scores_out, SCORES, source)
        atomic.write(scores_out, records_to_csv(scores))
        console.print(f"\nExternal test of labelled images not seen in training: {scores_out}")
        for row in scores:
            print_scores([row], f"{row['tested'].capitalize()}: {count(row['images_scored'], 'image')}")
    elif _is_ours(scores_out, SCORES):
        scores_out.unlink()  # it belonged to the predictions that were just replaced
    for note in notes:
        console.print(note)
    if batch.failures:
        listing = "\n  ".join(
            [f"{count(len(batch.failures), 'image')} could not be scored:", *batch.failures.values()]
        )
        if not rows or {"on_bad_image": "skip"} not in overrides:
            raise RadloomError(listing)
        console.print(listing)


def _is_ours(path: Path, header: str) -> bool:
    """An earlier output of this command is known by its whole header."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return bool(re.fullmatch(header, file.readline(1 << 16).rstrip("\n")))


def _check_replaceable(path: Path, header: str, source: Path) -> None:
    if path.exists() and (path.resolve() == source.resolve() or not _is_ours(path, header)):
        raise RadloomError(f"{path} exists, and is not an output of `radloom predict`. Choose another --out.")
