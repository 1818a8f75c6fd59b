"""Joins the rows of a sheet with a `scan` column into cases that have several scans."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from radloom.cohort.case import Case, Cohort
from radloom.cohort.covariates import gaps_among
from radloom.cohort.headers import Tags
from radloom.cohort.labels import usual_spellings
from radloom.cohort.parts import Part
from radloom.cohort.patients import assign_patients
from radloom.cohort.roles import plain
from radloom.cohort.rows import agree, scan_key
from radloom.cohort.settings import CohortSettings
from radloom.notes import Note
from radloom.wording import canonical, count, some

ROWS_APART = "To keep each row a case of its own, --set columns.scan=none."


def join_scans(
    cohort: Cohort,
    settings: CohortSettings,
    tags: Tags,
    known: Sequence[str] = (),
    ids: Sequence[str] | None = None,
) -> list[dict[str, int]]:
    """Rows of one image_id, or else of one patient, become one case. Returns each case's row for each scan.

    `known` are the scans of a model that is to score the cases. `ids` has each row's image_id, or "".
    """
    rows, header = cohort.cases, cohort.roles.get("scan")
    apart = [{"": at} for at in range(len(rows))]
    if header is None:
        if known:
            cohort.problems.append(
                f"This model needs the scans {some(known)}. Give a sheet or DataFrame with a row for each, "
                "a `scan` column, and a `patient` or `image_id` column."
            )
        return apart
    names = _spellings((row.covariates.get(header, "") for row in rows), known)
    scans = [names[row.covariates.get(header, "")] for row in rows]
    if ids is None:
        ids = ["" if row.image_id == row.image else row.image_id for row in rows]
    owners = _owners(cohort, ids, settings.patient, tags)
    by_case: dict[str, list[int]] = defaultdict(list)
    for at in sorted(range(len(rows)), key=lambda at: scan_key(scans[at])):
        by_case[owners[at] if scans[at] and owners[at] else rows[at].image_id].append(at)
    if not known and all(len({scans[at] for at in own}) == 1 for own in by_case.values()):
        _leave_apart(cohort, settings, several_names=len(set(scans) - {""}) > 1)
        return apart

    cohort.scan_names = list(known) or sorted(set(scans) - {""}, key=scan_key)
    if strange := sorted(set(scans) - {"", *cohort.scan_names}):
        cohort.problems.append(
            f"The model has no scan {some(map(repr, strange))}, only {some(known)}. "
            "Rename those, or delete their rows."
        )
    lone = [row.image_id for row, scan, owner in zip(rows, scans, owners, strict=True) if scan and not owner]
    if lone and any(owners):
        cohort.problems.append(f"Whose scans are {some(lone, 3)}? Give them a `patient` or an `image_id`.")
    for row, scan in zip(rows, scans, strict=True):
        row.scans = [replace(each, name=scan) for each in row.scans]
        row.covariates = {name: cell for name, cell in row.covariates.items() if name != header}
    in_order = dict(sorted(by_case.items(), key=lambda item: min(item[1])))
    _check_once_each(cohort, {name: [scans[at] for at in own] for name, own in in_order.items()})
    rows_of = {name: [rows[at] for at in own] for name, own in in_order.items()}
    cohort.keep(_joined(cohort, rows_of, settings), "scans_joined")
    cohort.stop_on_problems()
    _share_masks(cohort, settings)
    return [{scans[at]: at for at in own} for own in in_order.values()]


def check_named(cohort: Cohort) -> None:
    """Every scan needs a name. Call this after `keep_classes`, which may leave out those without."""
    if cohort.scan_names and (bare := [scan.files[0] for scan in cohort.scans() if not scan.name]):
        cohort.problems.append(
            f"No scan is named for {count(len(bare), 'image')}: {some(bare, 3)}. "
            f"Give each a row with its {cohort.roles['scan']!r}."
        )


def note_missing(gaps: Sequence[Collection[Part]], how: str) -> list[Note]:
    """`gaps` has the parts that each case lacks. `how` says how they are filled in."""
    if not (times := Counter(part.name for parts in gaps for part in parts)):
        return []
    parts = some((f"{name} ({size:,})" for name, size in times.most_common()), 6)
    text = f"Missing in {count(sum(map(bool, gaps)), 'case')} of {len(gaps):,}: {parts}."
    return [Note("scans", f"{text} Those features are filled in {how}.", "warning")]


def _spellings(cells: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """For each cell, the model's spelling of it, or else the commonest."""
    times = Counter(cells)
    tidy = usual_spellings(times.elements())
    usual = {scan_key(cell): tidy[cell] for cell in sorted(times, key=lambda cell: (times[cell], cell))}
    usual |= {scan_key(name): name for name in known}
    return {cell: usual[scan_key(cell)] if re.search(r"[^\W_]", cell) else "" for cell in times}


def _owners(cohort: Cohort, ids: Sequence[str], rule: str, tags: Tags) -> list[str]:
    """Each row's image_id, or else its patient, who may be known only from a pattern, folder or header."""
    rows = [replace(row, ties=replace(row.ties)) for row in cohort.cases]
    if not all(ids):
        stated = all(row.ties.patient for row in rows)
        paths = (
            {} if stated else {row.first_file: cohort.path_of(row.first_file) for row in rows if row.scans}
        )
        found = tags.tags(paths.values())
        headers = {name: found.get(path, "") for name, path in paths.items()}
        assign_patients(
            Cohort(cohort.root, rows), "auto" if stated or rule == "none" else rule, headers, False
        )
    usual = usual_spellings(ids)
    return [usual[name] or row.ties.patient for name, row in zip(ids, rows, strict=True)]


def _leave_apart(cohort: Cohort, settings: CohortSettings, several_names: bool) -> None:
    header = cohort.roles.pop("scan")
    cause = f"No case has two scans in the column {header!r}"
    remedy = "The scans of one case share an `image_id`, or if there is no such column, a `patient`."
    if several_names and settings.columns.scan:
        cohort.problems.append(f"{cause}. {remedy}")
    elif several_names:
        cohort.note("columns", f"{cause}, so each row is a case of its own. {remedy}")


def _check_once_each(cohort: Cohort, scans_of: dict[str, list[str]]) -> None:
    repeated = [
        f"{case} ({scan})"
        for case, scans in scans_of.items()
        for scan, times in Counter(scans).items()
        if scan and times > 1
    ]
    if repeated:
        cohort.problems.append(
            f"These cases have more than one image for a scan: {some(repeated, 5)}. Delete the spare rows, "
            f"or give each visit or lesion an `image_id`, which its scans share. {ROWS_APART}"
        )


def _joined(cohort: Cohort, rows_of: dict[str, list[Case]], settings: CohortSettings) -> list[Case]:
    clinical = set(map(plain, settings.covariates))
    headers = dict.fromkeys(header for row in cohort.cases for header in row.covariates)
    gaps_of = {
        header: gaps_among([row.covariates.get(header, "") for row in cohort.cases])
        for header in headers
        if plain(header) in clinical
    }
    disputed: dict[str, list[str]] = defaultdict(list)
    for name, rows in rows_of.items():
        case = rows[0]
        for header, gaps in gaps_of.items():
            cells = (row.covariates.get(header, "") for row in rows)
            filled = list({canonical(cell): cell for cell in cells if cell not in gaps}.values())
            if len(filled) > 1:
                disputed[f"covariate {header!r}"].append(f"{name} ({' and '.join(filled)})")
            for row in rows:
                row.covariates[header] = filled[0] if filled else ""
        for role, values in agree(rows).items():
            disputed[role].append(f"{name} ({' and '.join(values)})")
        case.image_id, case.scans = name, [scan for row in rows for scan in row.scans]
    for role, cases in disputed.items():
        cohort.problems.append(
            f"The scans of one case disagree on the {role}: {some(cases, 3)}. Make them agree, or if they "
            f"are several cases, give each an `image_id`, which its scans share. {ROWS_APART}"
        )
    return [rows[0] for rows in rows_of.values()]


def _share_masks(cohort: Cohort, settings: CohortSettings) -> None:
    """A kind of scan that never has a mask takes its case's only one. A mask that was forgotten does not."""
    outlined = {scan.name for scan in cohort.scans() if scan.regions}
    borrowers = set()
    for case in cohort.cases if settings.masks == "auto" else ():
        lenders = {tuple(scan.masks): scan for scan in case.scans if scan.regions}
        if len(lenders) != 1:
            continue
        (lender,) = lenders.values()
        for scan in (scan for scan in case.scans if scan.name not in outlined):
            scan.set_masks(lender.masks)
            scan.members = scan.members | {
                mask: lender.members[mask] for mask in lender.masks if mask in lender.members
            }
            borrowers.add(scan.name)
    if borrowers:
        cohort.note(
            "scans",
            f"No mask is given for {some(sorted(borrowers))}, so each case's one mask serves all of its "
            "scans. That is right only if they are aligned. To confirm it, name the mask in every row.",
            "warning",
        )
