"""Finds each series' RTSTRUCT and SEG files, by what they refer to."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from radloom.cohort.case import Cohort
from radloom.images.series import Series, Summary, outlines_among
from radloom.wording import count, some


def find_outlines(
    cohort: Cohort | None,
    candidates: Sequence[Series],
    files: Mapping[str, Summary],
    person: Callable[[Series], str] | None,
) -> dict[Series, list[str]]:
    """Those drawn on it. `cohort` gets a note of the outlines that are left over.

    With `person`, which tells whose a series is, a patient who has none of those takes the outlines in the
    same frame of reference, or else with the same PatientID. Reading them then says whether they may be used.
    """
    outlines = outlines_among(files)
    found = _pair(candidates, outlines, lambda summary: summary.about.identity.series)
    keys: list[Callable[[Summary], Sequence[str]]] = [
        lambda summary: summary.about.identity.spaces,
        lambda summary: [summary.about.identity.patient],
    ]
    for key in keys if person else ():
        assert person
        served, used = set(map(person, found)), {name for names in found.values() for name in names}
        waiting = [series for series in candidates if person(series) not in served]
        found |= _pair(waiting, {name: outlines[name] for name in outlines if name not in used}, key)
    if cohort and (unused := sorted(outlines.keys() - {name for names in found.values() for name in names})):
        text = f"Passed over {count(len(unused), 'RTSTRUCT or SEG file')}, which belong to no measured series"
        cohort.note("files", f"{text}: {some(unused, 3)}.", "info" if found else "warning")
    if cohort and (several := [names for names in found.values() if len(names) > 1]):
        cohort.note(
            "files",
            f"{len(several):,} series have several RTSTRUCT or SEG files, such as {some(several[0], 3)}. "
            "Their structures of one name are joined. To use one file, name it in a `mask` column.",
            "warning",
        )
    return found


def _pair(
    candidates: Sequence[Series], outlines: Mapping[str, Summary], keys: Callable[[Summary], Sequence[str]]
) -> dict[Series, list[str]]:
    """Where several series have an outline's key, as copies do, it goes to those in the nearest folder."""
    by_key = defaultdict(list)
    for series in candidates:
        for key in filter(None, keys(Summary(series.about))):
            by_key[key].append(series)
    found = defaultdict(list)
    for name, outline in sorted(outlines.items()):
        owners = {series: _nearness(name, series) for key in keys(outline) for series in by_key.get(key, ())}
        for series in (series for series, nearness in owners.items() if nearness == max(owners.values())):
            found[series].append(name)
    return dict(found)


def _nearness(name: str, series: Series) -> int:
    return len(posixpath.commonprefix([name.split("/"), next(iter(series.files)).split("/")]))
