"""Settles who is one patient."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from radloom.cohort.case import Cohort
from radloom.cohort.labels import usual_spellings
from radloom.digests import digest
from radloom.images.readers import HEAD, kind_of
from radloom.wording import count, some


def patient_tag(path: str) -> str:
    """A digest of a DICOM file's PatientID, so that the id itself is never stored."""
    with open(path, "rb") as file:
        if kind_of(file.read(HEAD)) != "dicom":
            return ""
    from radloom.images.readers import dicom

    return digest(patient) if (patient := dicom.patient_id(Path(path))) else ""


def assign_patients(cohort: Cohort, rule: str, header_ids: Mapping[str, str], labelled: bool) -> None:
    """`header_ids` maps DICOM images to a digest of their PatientID, which is never passed on."""
    if rule == "none":
        for case in cohort.cases:
            case.ties.patient = ""
    elif rule == "auto":
        _find(cohort, header_ids, labelled)
    else:
        _match(cohort, re.compile(rule))
    if groups := {case.ties.group for case in cohort.cases} - {""}:
        cohort.note(
            "patients", f"{count(len(groups), 'group')}, from the `group` column. Each stays together."
        )
    if alone := sum(not (case.ties.patient or case.ties.group) for case in cohort.cases):
        cohort.note(
            "patients",
            f"No patient id for {count(alone, 'image')}: each counts as its own patient.",
            "warning",
        )


def _find(cohort: Cohort, header_ids: Mapping[str, str], labelled: bool) -> None:
    usual = usual_spellings(case.ties.patient for case in cohort.cases)
    for case in cohort.cases:
        case.ties.patient = usual[case.ties.patient]
    unknown = [case for case in cohort.cases if not case.ties.patient]
    ids = [header_ids[case.image] for case in unknown if header_ids.get(case.image)]
    if len(ids) > 1 and len(set(ids)) == 1 and len(unknown) == len(cohort.cases):
        header_ids = {}
        message = "Every DICOM file has the same PatientID, which looks like a placeholder."
        if labelled and not all(case.subfolder for case in unknown):
            cohort.problems.append(
                f"{message} Give a patient column or a folder per patient, --set patient=PATTERN, "
                "or --set patient=none if each file is another person."
            )
        else:
            cohort.note("patients", f"{message} It was ignored.")

    sources = Counter({"the sheet": len(cohort.cases) - len(unknown)})
    first_image: dict[str, str] = {}
    in_folder = defaultdict(set)
    for case in unknown:
        if header_id := header_ids.get(case.image):
            case.ties.patient = first_image.setdefault(header_id, case.image_id)
            in_folder[case.label, case.subfolder].add(case.ties.patient)
            sources["DICOM headers"] += 1
    for case in (case for case in unknown if case.subfolder and not case.ties.patient):
        beside = in_folder[case.label, case.subfolder]  # a file without an id joins its folder's patient
        case.ties.patient = min(beside) if len(beside) == 1 else case.subfolder
        sources["sub-folders"] += 1
    if mixed := sorted(
        {folder for (_, folder), patients in in_folder.items() if folder and len(patients) > 1}
    ):
        cohort.note(
            "patients",
            f"Sub-folders hold more than one PatientID: {some(mixed, 3)}. "
            "If each folder is one person, set `patient` to a pattern.",
            "warning",
        )
    if sources.total():
        _announce(cohort, " and ".join(+sources))


def _match(cohort: Cohort, pattern: re.Pattern[str]) -> None:
    for case in cohort.cases:
        found = pattern.search(case.image or case.image_id)
        case.ties.patient = (found[min(pattern.groups, 1)] or "") if found else ""
    if missed := [case.image or case.image_id for case in cohort.cases if not case.ties.patient]:
        cohort.problems.append(f"The `patient` pattern {pattern.pattern} finds nothing in {some(missed, 5)}.")
    _announce(cohort, "the pattern")


def _announce(cohort: Cohort, source: str) -> None:
    patients = {case.ties.patient for case in cohort.cases} - {""}
    cohort.note("patients", f"{count(len(patients), 'patient')}, from {source}.")
