"""A sample sheet's rows become cases."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.given_split import SPLITS
from radloom.cohort.numbers import GAPS
from radloom.cohort.roles import SYNONYMS, find_roles, plain
from radloom.cohort.settings import CohortSettings
from radloom.cohort.sheet import open_sheet
from radloom.cohort.tally import Tally
from radloom.errors import RadloomError
from radloom.wording import canonical, count, some

MOST_SCANS = 20  # a `scan` column of more names holds ids or dates, unless `columns.scan` says otherwise
NUMBER_OR_DATE = re.compile(r"^[\W\d_]+$|\b(19|20)\d\d\b")


def read_rows(path: Path, settings: CohortSettings, landmarks: tuple[str, ...], labelled: bool) -> Cohort:
    """A case for each row. `landmarks` are the roles whose column may name the image, the best first."""
    sheet = open_sheet(path, settings, landmarks, labelled)
    roles = find_roles(path, sheet.header, settings.columns, labelled)
    if (locator := next((roles[role] for role in landmarks if role in roles), None)) is None:
        raise RadloomError(f"{path} has no column of images. Name it with --set columns.image=NAME.")
    cohort = Cohort(path.parent, roles={role: sheet.header[at] for role, at in roles.items()})
    for role in SYNONYMS:
        if (name := getattr(settings.columns, role)) and role not in roles:
            cohort.note("columns", f"The sheet has no column {name!r}, so it gives no {role}.")
    others = {name: at for at, name in enumerate(sheet.header) if name and at not in roles.values()}
    blank = []
    for number, row in sheet.rows:
        cells = {role: row[at] for role, at in roles.items()}
        if not row[locator]:
            blank.append(number)
            continue
        image = tidy_path(row[locator])
        case = Case.from_cells(cells.get("image_id") or image, cells)
        case.scans = [Scan.of(image, [tidy_path(cells["mask"])] if cells.get("mask") else [])]
        case.covariates = {name: row[at] for name, at in others.items()}
        cohort.cases.append(case)
    cohort.tally = Tally("sheet", len(cohort.cases) + len(blank))
    cohort.tally.subtract("blank_rows", len(blank))
    find_scan_column(cohort, str(path), list(others), settings)
    if blank:
        where = f"{'row' if len(blank) == 1 else 'rows'} {some(blank)}"
        if not (cohort.cases and "scan" in cohort.roles):
            raise RadloomError(f"{path} names no image in {where}. Give every row an image, or delete it.")
        cohort.note("files", f"No image in {where}. A scan without an image counts as missing.")
    if not cohort.cases:
        raise RadloomError(f"{path} has a header but no rows.")
    return cohort


def find_scan_column(cohort: Cohort, source: str, others: list[str], settings: CohortSettings) -> None:
    """Adds it to the roles. Its cells stay among the covariates until the scans are joined."""
    wanted = settings.columns.scan
    if wanted == "none":
        return
    header = next((name for name in others if plain(name) == plain(wanted or "scan")), None)
    if header is None:
        if wanted:
            raise RadloomError(
                f"{source} has no column {wanted!r} that names each row's scan. "
                "Add it, or name another with --set columns.scan=NAME."
            )
        return
    cells = {case.covariates[header] for case in cohort.cases} - {""}
    names = set(map(scan_key, cells))
    if wanted or _names_scans(cohort.cases, cells):
        cohort.roles["scan"] = header
    elif len(names) > 1:
        cohort.note(
            "columns",
            f"The column {header!r} has {count(len(names), 'different value')}, like numbers, ids or dates, "
            "so each row is a case of its own. "
            f"If they name the scans of a case, --set columns.scan={header}.",
        )


def _names_scans(rows: list[Case], cells: set[str]) -> bool:
    """Where several images share an image_id, the column can mean nothing else."""
    kinds = len(set(map(scan_key, cells)))
    if len({row.image_id for row in rows}) < len({(row.image_id, row.image) for row in rows}):
        return kinds > 1
    return 1 < kinds <= min(MOST_SCANS, len(rows) / 2) and not all(map(NUMBER_OR_DATE.search, cells))


def scan_key(name: str) -> str:
    """`T1 CE`, `t1_ce` and `T1ce.` are one scan. `1-1` and `11` are two, and so are `T2` and `T2*`."""
    text = canonical(name).strip(".,;: ")
    return re.sub(r"(?<=[^\W\d_])[ _-]+(?=[^\W_])|(?<=\d)[ _-]+(?=[^\W\d_])", "", text)


def tidy_path(text: str) -> str:
    return posixpath.normpath(text.replace("\\", "/"))


def merge_rows(cohort: Cohort, listed: list[Case], path: Path) -> list[Case]:
    """Rows of one image and one id, such as a row per lesion, become one case with all of their masks."""
    if len({case.image_id for case in listed}) == len(listed):
        return listed
    by_image = defaultdict(list)
    for case in listed:
        scan = scan_key(case.covariates.get(cohort.roles.get("scan", ""), ""))
        by_image[case.image_id, case.image, scan].append(case)
    disputed: dict[str, list[str]] = defaultdict(list)
    repeated = [rows for rows in by_image.values() if len(rows) > 1]
    if not repeated:
        return listed
    for rows in repeated:
        for row in rows[1:]:  # or the spellings of its scan would be joined like other cells
            row.covariates.pop(cohort.roles.get("scan", ""), None)
        rows[0].scans = [rows[0].scans[0].with_masks(sorted({mask for row in rows for mask in row.masks}))]
        for role, values in agree(rows).items():
            disputed[role].append(f"{rows[0].image} ({' and '.join(values)})")
    for role, images in disputed.items():
        cohort.problems.append(
            f"{path}: the rows of one image disagree on the {role}: {some(images, 3)}. "
            "Make them agree, or give each lesion an `image_id` and a `mask` of its own."
        )
    cohort.note(
        "files",
        f"{sum(map(len, repeated)):,} rows share their image with another row. Each image is one case.",
    )
    return [rows[0] for rows in by_image.values()]


def agree(rows: list[Case]) -> dict[str, list[str]]:
    """Fills in the first row from the others, and returns the values of each role on which they disagree."""
    values = {
        "label": _distinct(row.label for row in rows),
        "patient": _distinct(row.ties.patient for row in rows),
        "group": _distinct(row.ties.group for row in rows),
        "split": _distinct(SPLITS.get(canonical(row.split), row.split) for row in rows),
        "site": _distinct(row.site for row in rows),
    }
    case = rows[0]
    case.label, case.ties.patient, case.ties.group, case.split, case.site = (
        found[0] if found else "" for found in values.values()
    )
    case.covariates = {
        name: ";".join(_distinct(row.covariates.get(name, "") for row in rows)) for name in case.covariates
    }
    return {role: found for role, found in values.items() if len(found) > 1}


def _distinct(texts: Iterable[str]) -> list[str]:
    """`NA` gives way to anything else."""
    found = {canonical(text): text for text in texts if text}
    return [text for value, text in found.items() if value not in GAPS] or list(found.values())[:1]
