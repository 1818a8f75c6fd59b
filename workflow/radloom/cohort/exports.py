"""Finds the volumes among the DICOM files under a folder, whatever else an export holds."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise

from radloom.cohort.case import Case, Cohort, Scan
from radloom.cohort.files import IMAGE, PICTURE
from radloom.cohort.outlines import find_outlines, note_joined, note_unused
from radloom.cohort.settings import CohortSettings
from radloom.images.series import (
    FEW_SLICES,
    SAME_PLACE,
    Series,
    Summary,
    add_damaged,
    kinds_counted,
    sort_into_series,
)
from radloom.wording import count, some

NO_IMAGES = ("report", "dose map")
SHARED_FOLDER = "#series"  # after its first file, the name of a series that has no folder to itself


def series_of(files: Mapping[str, Summary]) -> list[Series]:
    """Folder by folder, and then across folders where those hold pieces of one series."""
    by_folder: dict[str, dict[str, Summary]] = defaultdict(dict)
    for name, summary in files.items():
        if summary.about.kind == "scan":
            by_folder[posixpath.dirname(name)][name] = summary
    namesakes: dict[Hashable, list[Series]] = defaultdict(list)
    for folder, held in by_folder.items():
        for series in sort_into_series(held):
            has_uid = bool(series.about.identity.series)
            namesakes[series.about.key if has_uid else (folder, series.about.key)].append(series)
    found = [series for parts in namesakes.values() for series in _joined(parts)]
    add_damaged(found, files)
    return found


def _joined(parts: list[Series]) -> list[Series]:
    """Parts with one UID are one series, unless their slices nearly coincide, as those of copies do."""
    if len(parts) == 1:
        return parts
    heights = sorted(
        height for part in parts for height in {summary.height for summary in part.files.values()}
    )
    gaps = [high - low for low, high in pairwise(heights)]
    spacing = min((gap for part in parts for gap in part.gaps), default=0)
    if min(gaps) < max(SAME_PLACE, 0.3 * spacing):
        return parts
    return [Series({name: summary for part in parts for name, summary in part.files.items()})]


def why_slices(found: Sequence[Series], pattern: str, class_of: Callable[[str], Hashable]) -> str:
    """Why each slice is to stay an image. Empty for volumes. A mixture could give the labels away."""
    if pattern == "none":
        return "`series` is `none`"
    if divided := next((series for series in found if len(set(map(class_of, series.files))) > 1), None):
        return f"the series of {min(divided.files)} lies in several classes, or in several parts of a split"
    person = _people(found)
    stacked = {person(series) for series in found if series.is_stack}
    if not stacked or (pattern == "auto" and 2 * len(stacked) <= len(set(map(person, found)))):
        return "too few patients have slices that stack into a volume"
    # Of key slices, some happen to be neighbours. Whoever has just one must not be dropped for that.
    are_few = not any(series.about.is_volume or len(series.files) >= FEW_SLICES for series in found)
    lone = (series for series in found if series.about.grid and person(series) not in stacked)
    if pattern == "auto" and are_few and (example := next(lone, None)):
        return (
            f"every series has only a few slices, and some do not stack, such as that of {min(example.files)}"
        )
    return ""


def _people(found: Sequence[Series]) -> Callable[[Series], str]:
    """Tells whose a series is: by its PatientID, or where those tell nobody apart, by its study."""
    by_id = len({series.about.identity.patient for series in found}) > 1

    def person(series: Series) -> str:
        identity = series.about.identity
        if by_id and identity.patient:
            return identity.patient
        return series.about.study or "".join(identity.spaces) or min(series.files)

    return person


def take_volumes(
    cohort: Cohort, found: list[Series], files: Mapping[str, Summary], settings: CohortSettings
) -> None:
    """Replace the cases of DICOM files by one for each series that is to be measured."""
    person = _people(found)
    stacked = {person(series) for series in found if series.is_stack}
    # A patient's only slices are kept however few they are, so that reading them says what is wrong.
    stacks = [
        series for series in found if series.is_stack or (person(series) not in stacked and series.has_depth)
    ]
    chosen = [series for series in stacks if series.matches(settings.series)]
    if not chosen:
        titles = sorted({repr(series.about.title) for series in stacks})
        cohort.problems.append(
            f"`series` is {settings.series!r}, which matches none of {some(titles, 20)}. Set it to words "
            "from one of those titles."
        )
        cohort.stop_on_problems()
    masks_of = {case.image: case.masks for case in cohort.cases if case.masks}  # of multi-frame files
    outlines = _outlines(cohort, chosen, files, person) if settings.masks == "auto" else {}
    outlined = {person(series) for series in outlines}
    kept = [series for series in chosen if series in outlines or person(series) not in outlined]

    names = _names(kept, [name for series in kept for name in series.files])
    stacked_files = {name for series in stacks for name in series.files}
    loose_files = {name for series in found for name in series.files} - stacked_files
    # A damaged file stays an image, and is reported as bad.
    sorted_files = {name for name, summary in files.items() if summary.about.kind != "damaged"}
    _pass_over(cohort, files, loose_files | (sorted_files - stacked_files))
    cohort.keep([case for case in cohort.cases if case.image not in stacked_files], "slices_joined")
    cohort.tally.subtract("slices_joined", -len(stacks))  # one file of each stands for its series
    cohort.tally.subtract("series_unmatched", len(stacks) - len(chosen))
    cohort.tally.subtract("series_not_outlined", len(chosen) - len(kept))
    cohort.keep(_without_pictures(cohort, sum(len(series.files) for series in kept)), "pictures_beside")
    for series, name in zip(kept, names, strict=True):
        scan = Scan.of(name, masks_of.get(name) or outlines.get(series, []))
        scan.members = {name: sorted(series.files)} if len(series.files) > 1 else {}
        is_the_input = len(kept) == 1 and name.endswith(SHARED_FOLDER) and "/" not in name
        cohort.cases.append(Case(posixpath.basename(cohort.absolute_root) if is_the_input else name, [scan]))

    _note_volumes(cohort, files, loose=set(found) - set(stacks), kept=kept)
    for others, why in (
        (set(stacks) - set(chosen), "that `series` does not match"),
        (set(chosen) - set(kept), "that no outline was drawn on"),
    ):
        if others:
            cohort.note("files", f"Passed over {len(others):,} series {why}: {_titles(others)}.")
    _note_people(cohort, found, kept, person)


def _outlines(
    cohort: Cohort,
    candidates: Sequence[Series],
    files: Mapping[str, Summary],
    person: Callable[[Series], str] | None,
) -> dict[Series, list[str]]:
    found = find_outlines(candidates, files, person)
    note_unused(cohort, files, found)
    note_joined(cohort, found)
    return found


def _note_volumes(
    cohort: Cohort, files: Mapping[str, Summary], loose: set[Series], kept: list[Series]
) -> None:
    slices = sum(len(series.files) for series in kept)
    text = f"{len(kept):,} DICOM series of {count(slices, 'file')} in all. Each is one volume."
    other_way = "" if cohort.masked else " To make each slice an image instead, --set series=none."
    cohort.note("files", text + other_way)
    kinds = [
        summary.about.kind
        for summary in files.values()
        if summary.about.kind not in ("scan", "outline", "damaged")
    ]
    _note_passed_over(cohort, [*kinds, *("single picture" for series in loose for _ in series.files)])


def _pass_over(cohort: Cohort, files: Mapping[str, Summary], gone: set[str]) -> None:
    outlines = {name for name in gone if files[name].about.kind == "outline"}
    cohort.keep([case for case in cohort.cases if case.image not in outlines], "masks")
    cohort.keep([case for case in cohort.cases if case.image not in gone], "other_dicom")


def _names(kept: Sequence[Series], files: Iterable[str]) -> list[str]:
    """A series is known by its folder, if no other lies in that."""
    sizes: Counter[str] = Counter()
    for folder, size in Counter(map(posixpath.dirname, files)).items():
        parts = folder.split("/")
        sizes.update(dict.fromkeys(("/".join(parts[: depth + 1]) for depth in range(len(parts))), size))
    names = []
    for series in kept:
        first, folder = min(series.files), posixpath.commonpath(set(map(posixpath.dirname, series.files)))
        has_it_alone = folder and sizes[folder] == len(series.files)
        if len(series.files) == 1:
            names.append(first)
        else:
            names.append(folder if has_it_alone else first + SHARED_FOLDER)
    return names


def _without_pictures(cohort: Cohort, slices: int) -> list[Case]:
    """A disc from a PACS also holds a viewer, with its icons and previews."""
    cases = cohort.cases
    pictures = [case.image for case in cases if PICTURE.search(case.image) or not IMAGE.search(case.image)]
    on_a_disc = any((cohort.root / name).exists() for name in ("DICOMDIR", "dicomdir"))
    if not pictures or not (on_a_disc or len(pictures) <= 2 * slices):
        return cases
    text = f"Passed over {count(len(pictures), 'picture')} beside the DICOM series: {some(pictures, 3)}."
    cohort.note("files", text, "info" if on_a_disc else "warning")
    passed_over = set(pictures)
    return [case for case in cases if case.image not in passed_over]


def _note_people(
    cohort: Cohort, found: list[Series], kept: list[Series], person: Callable[[Series], str]
) -> None:
    owners = Counter(map(person, kept))
    if lost := {person(series): min(series.files) for series in found if person(series) not in owners}:
        text = f"No series is measured for {count(len(lost), 'patient')}, whose files include "
        cohort.note("files", f"{text}{some(sorted(lost.values()), 3)}.", "warning")
    several = [series for series in kept if owners[person(series)] > 1]
    if len({series.about.title for series in several}) > 1:
        cohort.note(
            "files",
            f"Some patients have several series, and each is a row of its own: {_titles(several)}. "
            "To keep one kind, --set series=PATTERN.",
            "warning",
        )


def _titles(found: Iterable[Series]) -> str:
    sizes = Counter(sorted(series.about.title for series in found))
    return some((f"{title!r} ({size:,})" for title, size in sizes.most_common()), 5)


def take_pictures(
    cohort: Cohort, found: list[Series], files: Mapping[str, Summary], settings: CohortSettings
) -> None:
    """Each file stays an image. One that is a whole series, as a mammogram is, takes its outlines."""
    if settings.series not in ("auto", "none"):
        cohort.problems.append(
            "`series` is set, but the input holds no DICOM series that makes one volume. Leave `series` "
            "unset."
        )
    lone = [series for series in found if len(series.files) == 1]
    paired = {mask for case in cohort.cases for mask in case.masks}
    referring = {
        name: each for name, each in files.items() if each.about.identity.series and name not in paired
    }
    outlines = _outlines(cohort, lone, referring, None) if settings.masks == "auto" else {}
    masks_of = {min(series.files): masks for series, masks in outlines.items()}
    for case in cohort.cases:
        if not case.masks and case.image in masks_of:
            case.scans = [Scan.of(case.image, masks_of[case.image])]
    kinds = {name: about.kind for name, (about, _) in files.items()}
    gone = {
        name for name, kind in kinds.items() if kind in NO_IMAGES or (kind == "outline" and name in referring)
    }
    _pass_over(cohort, files, gone)
    _note_passed_over(cohort, [kinds[name] for name in gone if kinds[name] in NO_IMAGES])


def _note_passed_over(cohort: Cohort, kinds: Sequence[str]) -> None:
    if kinds:
        cohort.note("files", f"Passed over {count(len(kinds), 'DICOM file')}: {kinds_counted(kinds)}.")
