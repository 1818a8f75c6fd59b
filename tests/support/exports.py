"""Four patients' series, and short views of the cohort that is found among them."""

from pathlib import Path

from radloom.cohort.discover import discover
from radloom.settings import load
from support.series import Series, scan

VALUES, MASK = scan(shape=(5, 8, 8))
LABELS = ["no", "no", "yes", "yes"]
PATIENTS = [Series(VALUES + at, patient=f"ID{at}") for at in range(4)]


def found(source="in", labelled=True, **settings):
    return discover(Path(source), load(settings), labelled)


def table(cohort):
    return [
        (case.image_id, case.label, len(case.scans[0].files_of(case.image)), *case.masks)
        for case in cohort.cases
    ]


def said(cohort):
    return "\n".join(note.text for note in cohort.notes)


def sheet(name, header, rows):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return name


def in_class_folders():
    return [
        series.write(f"in/{label}/p{at}/ct")
        for at, (series, label) in enumerate(zip(PATIENTS, LABELS, strict=True))
    ]
