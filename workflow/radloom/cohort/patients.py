"""Settles who is one patient."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from radloom.cohort.labels import unify_spelling
from radloom.cohort.sample import Cohort
from radloom.errors import count, some
from radloom.images.readers import HEAD, kind_of
from radloom.store.keys import digest

NO_PATIENT_ID = "No patient id for"
MIXED_FOLDERS = "Sub-folders hold more than one PatientID"


def patient_tag(path: str) -> str:
    """A digest of a DICOM file's PatientID, so that the id itself is never stored."""
    with open(path, "rb") as file:
        if kind_of(file.read(HEAD)) != "dicom":
            return ""
    from radloom.images.readers import dicom

    return digest(patient) if (patient := dicom.patient_id(Path(path))) else ""


def read_header_ids(cohort: Cohort) -> dict[str, str]:
    paths = {sample.image: cohort.root / sample.image for sample in cohort.samples}
    return {image: patient_tag(str(path)) for image, path in paths.items() if path.is_file()}


def assign_patients(cohort: Cohort, rule: str, header_ids: Mapping[str, str], labelled: bool) -> None:
    """`header_ids` maps DICOM images to a digest of their PatientID, which is never passed on."""
    if rule == "none":
        for sample in cohort.samples:
            sample.patient = ""
    elif rule == "auto":
        _find(cohort, header_ids, labelled)
    else:
        _match(cohort, re.compile(rule))
    if groups := {sample.group for sample in cohort.samples} - {""}:
        cohort.notes.append(f"{count(len(groups), 'group')}, from the `group` column. Each stays together.")
    if alone := sum(not (sample.patient or sample.group) for sample in cohort.samples):
        cohort.notes.append(f"{NO_PATIENT_ID} {count(alone, 'image')}: each counts as its own patient.")


def _find(cohort: Cohort, header_ids: Mapping[str, str], labelled: bool) -> None:
    unify_spelling(cohort, "patient")
    unknown = [sample for sample in cohort.samples if not sample.patient]
    ids = [header_ids[sample.image] for sample in unknown if header_ids.get(sample.image)]
    if len(ids) > 1 and len(set(ids)) == 1 and len(unknown) == len(cohort.samples):
        header_ids = {}
        message = "Every DICOM file has the same PatientID, which looks like a placeholder."
        if labelled and not all(sample.subfolder for sample in unknown):
            cohort.problems.append(
                f"{message} Give a patient column or a folder per patient, --set patient=PATTERN, "
                "or --set patient=none if each file is another person."
            )
        else:
            cohort.notes.append(f"{message} It was ignored.")

    sources = Counter({"the sheet": len(cohort.samples) - len(unknown)})
    first_image: dict[str, str] = {}
    in_folder = defaultdict(set)
    for sample in unknown:
        if header_id := header_ids.get(sample.image):
            sample.patient = first_image.setdefault(header_id, sample.image_id)
            in_folder[sample.label, sample.subfolder].add(sample.patient)
            sources["DICOM headers"] += 1
    for sample in (sample for sample in unknown if sample.subfolder and not sample.patient):
        beside = in_folder[sample.label, sample.subfolder]  # a file without an id joins its folder's patient
        sample.patient = min(beside) if len(beside) == 1 else sample.subfolder
        sources["sub-folders"] += 1
    if mixed := sorted(
        {folder for (_, folder), patients in in_folder.items() if folder and len(patients) > 1}
    ):
        cohort.notes.append(
            f"{MIXED_FOLDERS}: {some(mixed, 3)}. If each folder is one person, set `patient` to a pattern."
        )
    if sources.total():
        _announce(cohort, " and ".join(+sources))


def _match(cohort: Cohort, pattern: re.Pattern[str]) -> None:
    for sample in cohort.samples:
        found = pattern.search(sample.image or sample.image_id)
        sample.patient = (found[min(pattern.groups, 1)] or "") if found else ""
    if missed := [sample.image or sample.image_id for sample in cohort.samples if not sample.patient]:
        cohort.problems.append(f"The `patient` pattern {pattern.pattern} finds nothing in {some(missed, 5)}.")
    _announce(cohort, "the pattern")


def _announce(cohort: Cohort, source: str) -> None:
    patients = {sample.patient for sample in cohort.samples} - {""}
    cohort.notes.append(f"{count(len(patients), 'patient')}, from {source}.")
