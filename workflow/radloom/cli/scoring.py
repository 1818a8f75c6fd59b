"""`radloom predict`."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from radloom.api import external
from radloom.api.prediction import StudyModel
from radloom.cache import atomic
from radloom.cli.prediction_files import PREDICTIONS, check_replaceable, write_beside
from radloom.cli.terminal import print_scores
from radloom.errors import EmptyMask, RadloomError
from radloom.features.registry import FeatureSettings
from radloom.launch.progress import console
from radloom.notes import Note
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


def predict_file(
    results: Path, source: Path, out: Path, assignments: list[str], cores: int, maps: Path | None
) -> None:
    overrides, files = _read_assignments(assignments)
    check_replaceable(out, PREDICTIONS, source)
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
    by_patient = rows_to_csv(patients) if 0 < len(patients) < len(rows) else None
    if path := write_beside(out, "patients.csv", source, by_patient):
        console.print(f"Scored {count(len(patients), 'patient')}, by the mean of their images: {path}")
    test = external.external_test(model, batch, rows)
    notes = [*batch.notes, *model.strangers(batch), *test.notes]
    _write_test(test, [*model.notes, *notes], out, source)
    for note in notes:
        console.print(note.text)
    if errors := list(batch.failures.values()):
        listing = "\n  ".join([f"{count(len(errors), 'image')} could not be scored:", *map(str, errors)])
        only_empty = all(isinstance(error, EmptyMask) for error in errors)
        remedies = ["on_bad_image", "on_empty_mask"] if only_empty else ["on_bad_image"]
        if not any({setting: "skip"} in overrides for setting in remedies):
            raise RadloomError(listing)
        console.print(listing)


def _write_test(test: external.ExternalTest, notes: list[Note], out: Path, source: Path) -> None:
    if not (tested := test.tested):
        for ending in ("metrics.csv", "shift.csv", "report.html"):
            write_beside(out, ending, source, None)
        return
    from radloom.report.external import external_page  # Matplotlib is slow to load

    path = write_beside(out, "metrics.csv", source, rows_to_csv([score.cells() for score in test.scores]))
    for (size, name), scores in groupby(test.scores, lambda score: tuple(score.context.values())):
        kind = "External test" if name in external.EXTERNAL else "Not an external test"
        console.print(f"\n{kind} ({name}): {count(int(size), 'labelled image')}, in {path}")
        print_scores(list(scores), "")
    write_beside(out, "shift.csv", source, to_csv(Shift._fields, tested.shifts))
    page = write_beside(out, "report.html", source, external_page(replace(tested, notes=notes)))
    console.print(f"{tested.verdict}\nReport: {page}")


def _read_assignments(assignments: list[str]) -> tuple[list[Layer], FeatureSettings]:
    """Settings of the new cohort, and those that say where the model's plugins and network are."""
    overrides, files = list[Layer](), list[Layer]()
    for text in assignments:
        layers = files if text.partition("=")[0].strip() in FILE_SETTINGS else overrides
        layers.append(read_assignment(text))
    if fixed := {key for layer in overrides for key in layer} - COHORT_SETTINGS:
        allowed = some([*sorted(COHORT_SETTINGS), *FILE_SETTINGS])
        raise RadloomError(f"The study fixes {some(sorted(fixed))}. Only {allowed} can be set.")
    return overrides, load(*files).features
