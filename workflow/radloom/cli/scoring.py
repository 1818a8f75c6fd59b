"""`radloom predict`."""

import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from radloom.api import external
from radloom.api.prediction import StudyModel
from radloom.cache import atomic
from radloom.cli.terminal import print_scores
from radloom.errors import EmptyMask, RadloomError
from radloom.features.registry import FeatureSettings
from radloom.launch.progress import console
from radloom.notes import Note
from radloom.scoring.measures import MEASURES
from radloom.scoring.shift import Shift
from radloom.settings import Layer, load, read_assignment
from radloom.spreadsheet import rows_to_csv, to_csv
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
# How each output starts. By that it is known again, and may be replaced.
ANSWERS = r'predicted,(probability_[^,\n]*,|"probability_.*?",)+unusual,in_training'
PREDICTIONS = rf"image_id,{ANSWERS}(,x,y)?\n"
COMPANIONS = {
    "patients.csv": rf"patient,images,{ANSWERS}\n",
    "metrics.csv": ",".join([*external.HEADER, *(f"{name},{name}_low,{name}_high" for name in MEASURES)])
    + "\n",
    "shift.csv": ",".join(Shift._fields) + "\n",
    "report.html": r'(?s:.{,100})<meta name="generator" content="radloom external test">',
}


def predict_file(
    results: Path, source: Path, out: Path, assignments: list[str], cores: int, maps: Path | None
) -> None:
    overrides, files = _read_assignments(assignments)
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

    patients = model.by_patient(rows) if model.about.by_patient else []
    if path := _beside(
        out, "patients.csv", source, rows_to_csv(patients) if 0 < len(patients) < len(rows) else None
    ):
        console.print(f"Scored {count(len(patients), 'patient')}, by the mean of their images: {path}")
    test = external.external_test(model, batch, rows)
    notes = [*batch.notes, *model.strangers(batch), *test.notes]
    _write_test(test, [*model.notes, *notes], out, source)
    for note in notes:
        console.print(note.text)
    if errors := list(batch.failures.values()):
        listing = "\n  ".join([f"{count(len(errors), 'image')} could not be scored:", *map(str, errors)])
        only_empty = all(isinstance(error, EmptyMask) for error in errors)
        if {"on_bad_image": "skip"} not in overrides and not (
            only_empty and {"on_empty_mask": "skip"} in overrides
        ):
            raise RadloomError(listing)
        console.print(listing)


def _write_test(test: external.ExternalTest, notes: list[Note], out: Path, source: Path) -> None:
    if not (tested := test.tested):
        for ending in ("metrics.csv", "shift.csv", "report.html"):
            _beside(out, ending, source, None)
        return
    from radloom.report.external import external_page  # Matplotlib is slow to load

    path = _beside(out, "metrics.csv", source, rows_to_csv([score.cells() for score in test.scores]))
    for (size, name), scores in groupby(test.scores, lambda score: tuple(score.context.values())):
        kind = "External test" if name in external.EXTERNAL else "Not an external test"
        console.print(f"\n{kind} ({name}): {count(int(size), 'labelled image')}, in {path}")
        print_scores(list(scores), "")
    _beside(out, "shift.csv", source, to_csv(Shift._fields, tested.shifts))
    page = _beside(out, "report.html", source, external_page(replace(tested, notes=notes)))
    console.print(f"{tested.verdict}\nReport: {page}")


def _beside(out: Path, ending: str, source: Path, content: bytes | None) -> Path | None:
    """Writes a companion of the predictions. Without content, it removes that of the ones just replaced."""
    path = out.with_name(f"{out.stem}_{ending}")
    if content is None:
        if _is_ours(path, COMPANIONS[ending]):
            path.unlink()
        return None
    _check_replaceable(path, COMPANIONS[ending], source)
    atomic.write(path, content)
    return path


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
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return bool(re.match(header, file.read(1 << 16)))


def _check_replaceable(path: Path, header: str, source: Path) -> None:
    if path.exists() and (path.resolve() == source.resolve() or not _is_ours(path, header)):
        raise RadloomError(f"{path} exists, and is not an output of `radloom predict`. Choose another --out.")
