"""`radloom predict`."""

import re
from pathlib import Path

from radloom.api import external
from radloom.api.prediction import StudyModel
from radloom.cache import atomic
from radloom.cli.terminal import print_scores
from radloom.errors import EmptyMask, RadloomError
from radloom.features.registry import FeatureSettings
from radloom.launch.progress import console
from radloom.scoring.measures import MEASURES
from radloom.settings import Layer, load, read_assignment
from radloom.spreadsheet import rows_to_csv
from radloom.wording import count, some

COHORT_SETTINGS = {
    "labels",
    "classes",
    "patient",
    "mask_label",
    "series",
    "volume",
    "on_missing_slice",
    "on_other_series",
    "columns",
    "on_bad_image",
    "on_empty_mask",
    "tab",
}
FILE_SETTINGS = ("features.plugins", "features.network")
PREDICTIONS = r'image_id,predicted,(probability_[^,]*,|"probability_.*?",)+unusual,in_training(,x,y)?'
SCORES = ",".join([*external.HEADER, *(f"{name},{name}_low,{name}_high" for name in MEASURES)])


def predict_file(
    results: Path, source: Path, out: Path, assignments: list[str], cores: int, maps: Path | None
) -> None:
    overrides, files = _read_assignments(assignments)
    scores_out = out.with_name(f"{out.stem}_metrics.csv")
    _check_replaceable(out, PREDICTIONS, source)
    model = StudyModel(results, files.plugins, files.network)
    for note in model.notes:
        console.print(note.text)
    batch = model.measure(source, overrides, cores, maps)
    rows = model.score(batch)
    atomic.write(out, rows_to_csv([row.cells() for row in rows]))
    console.print(f"Scored {count(len(rows), 'image')}: {out}")
    if maps:
        console.print(f"Maps: {maps}")
    for column, finding in (("unusual", "Unlike the training images"), ("in_training", "Seen in training")):
        if names := [row.case.image_id for row in rows if row.cells()[column]]:
            console.print(
                f"{finding}: {count(len(names), 'image')} ({some(names, 5)}). See the `{column}` column."
            )
    if batch.roles and "label" not in batch.roles and (label := model.about.roles.get("label")):
        console.print(f"No column {label!r} of labels. To test against another, --set columns.label=NAME.")

    scores, notes = external.external_test(model, rows)
    if scores:
        _check_replaceable(scores_out, SCORES, source)
        atomic.write(scores_out, rows_to_csv([score.cells() for score in scores]))
    elif _is_ours(scores_out, SCORES):
        scores_out.unlink()  # it belonged to the predictions that were just replaced
    for score in scores:
        size, tested = score.context.values()
        kind = "External test" if tested in external.EXTERNAL else "Not an external test"
        console.print(f"\n{kind} ({tested}): {count(int(size), 'labelled image')}, in {scores_out}")
        print_scores([score], "")
    for note in (*batch.notes, *notes):
        console.print(note.text)
    if errors := list(batch.failures.values()):
        listing = "\n  ".join([f"{count(len(errors), 'image')} could not be scored:", *map(str, errors)])
        only_empty = all(isinstance(error, EmptyMask) for error in errors)
        if {"on_bad_image": "skip"} not in overrides and not (
            only_empty and {"on_empty_mask": "skip"} in overrides
        ):
            raise RadloomError(listing)
        console.print(listing)


def _read_assignments(assignments: list[str]) -> tuple[list[Layer], FeatureSettings]:
    """Settings of the new cohort, and those that say where the model's plugins and network are."""
    overrides, files = list[Layer](), list[Layer]()
    for text in assignments:
        (files if text.partition("=")[0].strip() in FILE_SETTINGS else overrides).append(
            read_assignment(text)
        )
    if fixed := {key for layer in overrides for key in layer} - COHORT_SETTINGS:
        allowed = some([*sorted(COHORT_SETTINGS), *FILE_SETTINGS])
        raise RadloomError(f"The study fixes {some(sorted(fixed))}. Only {allowed} can be set.")
    return overrides, load(*files).features


def _is_ours(path: Path, header: str) -> bool:
    """An earlier output of this command is known by its whole header."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return bool(re.fullmatch(header, file.readline(1 << 16).rstrip("\n")))


def _check_replaceable(path: Path, header: str, source: Path) -> None:
    if path.exists() and (path.resolve() == source.resolve() or not _is_ours(path, header)):
        raise RadloomError(f"{path} exists, and is not an output of `radloom predict`. Choose another --out.")
