"""Settles who is one patient. A sheet, a folder and a DICOM header each tie images, and all of them count."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from radloom.cohort.case import Case, Cohort
from radloom.cohort.folders import PLAINLY_A_PATIENT
from radloom.cohort.groups import join
from radloom.cohort.identifiers import PLACEHOLDER, Header
from radloom.cohort.labels import usual_spellings
from radloom.wording import count, listed, some

# One person can have a few ids: some archives give one to each view. More than this is not one person.
MOST_ALIASES = 8
UNKNOWN = re.compile(r"#?n/?a|nan|none|null|unknown|missing|[?-]+", re.I)


def assign_patients(cohort: Cohort, rule: str, tags: Mapping[str, str], labelled: bool) -> None:
    """`tags` maps DICOM files to their `header_tag`. A series goes by that of its first."""
    cases = cohort.cases
    owners = [case for case in cases for _ in range(len(case.scans) or 1)]  # each scan has its own header
    headers = [header for case in cases for header in _headers(case, tags)]
    if rule == "none":
        headers = [Header(study=header.study) for header in headers]
    for case, header in zip(owners, headers, strict=True):
        case.ties.tokens = list(dict.fromkeys([*case.ties.tokens, *header.tokens]))
    sources = _given(cohort, rule, labelled)
    ids = _without_placeholders(cohort, owners, [header.patient for header in headers], "PatientID")
    studies = _without_placeholders(cohort, owners, _one_person_each(headers), "StudyInstanceUID")
    if rule == "auto" and _from_folders(cohort, owners, ids):
        sources.append("sub-folders")
    if any(ids) or any(studies):
        sources += _from_headers(cohort, owners, ids, studies, names_patients=rule != "none")

    patients = {case.ties.study or case.ties.patient for case in cases if case.ties.patient}
    if patients:
        cohort.note("patients", f"{count(len(patients), 'patient')}, from {listed(sources)}.")
    elif (
        labelled
        and len(cases) > 1
        and all(header.patient for header in headers)
        and not any(case.ties.group for case in cases)
    ):
        cohort.problems.append(
            "Every DICOM file's PatientID looks like a placeholder. Give a patient column or a folder per "
            "patient, --set patient=PATTERN, or --set patient=none if each file is another person."
        )
    if groups := {case.ties.group for case in cases} - {""}:
        cohort.note(
            "patients", f"{count(len(groups), 'group')}, from the `group` column. Each stays together."
        )
    if alone := sum(not case.ties.knows_patient for case in cases):
        each = "it" if alone == 1 else "each"
        cohort.note(
            "patients",
            f"No patient id for {count(alone, 'image')}: {each} counts as its own patient.",
            "warning",
        )


def _headers(case: Case, tags: Mapping[str, str]) -> list[Header]:
    """One for each scan. A feature table's row has no scan, and gets one that is empty."""
    return [Header.of(tags.get(scan.first_file, "")) for scan in case.scans] or [Header()]


def patient_in_path(case: Case, pattern: str) -> str:
    """What the pattern's first group finds, or all of it if it has no group. Empty if it finds nothing."""
    found = re.search(pattern, case.image or case.image_id) or re.search(pattern, case.first_file)
    if not found:
        return ""
    return (found[1] if found.re.groups else found[0]) or ""


def _given(cohort: Cohort, rule: str, labelled: bool) -> list[str]:
    """Set the patients that the user states. Returns where they come from."""
    cases = cohort.cases
    if rule == "auto":
        usual = usual_spellings(case.ties.patient for case in cases)
        names = _without_unknown([usual[case.ties.patient] for case in cases])
    elif rule == "none":
        names = [""] * len(cases)
    else:
        names = [patient_in_path(case, rule) for case in cases]
        missed = [case.image or case.image_id for case, name in zip(cases, names, strict=True) if not name]
        if missed:
            text = f"The `patient` pattern {rule} finds nothing in {some(missed, 5)}."
            if labelled:
                cohort.problems.append(f"{text} It must find the patient in every path.")
            else:
                cohort.note("patients", text, "warning")
            names = [name or case.ties.patient for case, name in zip(cases, names, strict=True)]
    for case, name in zip(cases, names, strict=True):
        case.ties.patient = name
    return ["the sheet" if rule == "auto" else "the pattern"] if any(names) else []


def _without_unknown(names: list[str]) -> list[str]:
    """`NA` may be initials, so it names nobody only if it has more images than anybody has."""
    sizes = Counter(filter(None, names))
    most = max((size for name, size in sizes.items() if not UNKNOWN.fullmatch(name)), default=0)
    return ["" if sizes[name] > most else name for name in names]


def _one_person_each(headers: Sequence[Header]) -> list[str]:
    """The studies, with a placeholder for a UID that an export stamped on many patients' files."""
    held = defaultdict(list)
    for header in headers:
        held[header.study].append(header.patient)
    stamps = {
        study
        for study, ids in held.items()
        if study and len(set(ids)) > MOST_ALIASES and len(ids) > len(headers) / 5
    }
    return [PLACEHOLDER if header.study in stamps else header.study for header in headers]


def _without_placeholders(
    cohort: Cohort, cases: Sequence[Case], tokens: list[str], attribute: str
) -> list[str]:
    """An id is a placeholder if it says so, if every file has it, or if many stated patients share it."""
    if not any(tokens):
        return tokens
    owners = defaultdict(set)
    for token, case in zip(tokens, cases, strict=True):
        owners[token].add(case.ties.patient)
    placeholders = {
        PLACEHOLDER,
        *(token for token, names in owners.items() if len(names - {""}) > MOST_ALIASES),
    }
    told_apart = any(case.ties.patient or case.subfolder for case in cases)
    if (
        len(owners.keys() - {""}) == 1
        and len(cohort.cases) > 1
        and (all(tokens) or (told_apart and sum(map(bool, tokens)) > MOST_ALIASES))
    ):
        placeholders.update(owners)
    if ignored := sum(token in placeholders for token in tokens if token):
        cohort.note(
            "patients",
            f"The {attribute} of {count(ignored, 'file')} looks like a placeholder, and was ignored.",
        )
    return ["" if token in placeholders else token for token in tokens]


def _from_folders(cohort: Cohort, cases: Sequence[Case], ids: Sequence[str]) -> bool:
    """A sub-folder is a patient, unless the headers show that it is a batch of many."""
    inside = [
        (case, token)
        for case, token in zip(cases, ids, strict=True)
        if case.subfolder and not case.ties.patient
    ]
    held, folders_of = defaultdict(set), defaultdict(set)
    for case, token in inside:
        if token:
            held[case.subfolder].add(token)
        folders_of[case.label].add(case.subfolder)
    alone_in_class = {min(folders) for folders in folders_of.values() if len(folders) == 1}
    batches = {
        name
        for name, tokens in held.items()
        if len(tokens) > (1 if name in alone_in_class else MOST_ALIASES)
        and not PLAINLY_A_PATIENT.fullmatch(name)
    }
    if batches:
        text = f"Folders that hold several PatientIDs are not taken for patients: {some(sorted(batches), 3)}."
        cohort.note(
            "patients", f"{text} If each folder is one person, set `patient` to a pattern.", "warning"
        )
    for case, token in inside:
        if not (token and case.subfolder in batches):
            case.ties.patient, case.ties.guessed = case.subfolder, not (token or case.ties.group)
    return any(case.ties.patient for case, _ in inside)


def _from_headers(
    cohort: Cohort, cases: Sequence[Case], ids: Sequence[str], studies: Sequence[str], names_patients: bool
) -> list[str]:
    """Join the cases that share a PatientID or a study. The patient is named after an image, never an id."""
    heads = join(
        (case.image_id, case.ties.patient, patient, study)
        for case, patient, study in zip(cases, ids, studies, strict=True)
    )
    members: dict[int, list[Case]] = defaultdict(list)
    for case, head in zip(cases, heads, strict=True):
        if not members[head] or members[head][-1] is not case:  # a case stands here once for each scan
            members[head].append(case)
    identified = {head for head, token in zip(heads, ids, strict=True) if token}
    used: Counter[str] = Counter()
    for head, joined in members.items():
        names = list(dict.fromkeys(case.ties.patient for case in joined if case.ties.patient))
        if len(joined) == 1 and (names or head not in identified):
            continue
        for case in joined:
            if names_patients and not case.ties.patient:
                case.ties.patient = names[0] if names else joined[0].image_id
                used["named" if names or head in identified else "study alone"] += 1
            if len(names) > 1 or not names_patients:
                case.ties.study = joined[0].image_id
                used["joined"] += 1
    if used["study alone"]:
        text = (
            f"No PatientID for {count(used['study alone'], 'image')}: each DICOM study counts as a patient."
        )
        cohort.note("patients", f"{text} Two studies of one person are not recognised.", "warning")
    return ["DICOM headers"] if used.total() else []
