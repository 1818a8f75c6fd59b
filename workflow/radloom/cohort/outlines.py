"""Finds each series' RTSTRUCT and SEG files, by what they refer to."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from radloom.cohort.case import Cohort
from radloom.images.series import About, Series, Summary, outlines_among
from radloom.wording import count, some


def find_outlines(
    candidates: Sequence[Series], files: Mapping[str, Summary], person: Callable[[Series], str] | None
) -> dict[Series, list[str]]:
    """Those drawn on each series.

    With `person`, which tells whose a series is, a patient who has none of those takes the outlines that are
    left in the same frame of reference, or else with the same PatientID, or else those of the other half of
    a PET/CT. Reading them then says whether they may be used.
    """
    outlines = outlines_among(files)
    found = _pair(candidates, outlines, lambda about: about.identity.series)
    if person:
        for keys, may_be_used in ((_spaces, False), (_patient, False), (_halves, True)):
            served = set(map(person, found))
            waiting = [series for series in candidates if person(series) not in served]
            free = outlines if may_be_used else {name: outlines[name] for name in _unused(outlines, found)}
            found |= _pair(waiting, free, keys)
    return found


def _spaces(about: About) -> Sequence[Hashable]:
    return about.identity.spaces


def _patient(about: About) -> Sequence[Hashable]:
    return [about.identity.patient]


def _halves(about: About) -> Sequence[Hashable]:
    """Equal for a PET and an outline of its CT, or the other way round."""
    identity = about.identity
    side = identity.is_emission != (about.kind == "outline")
    return [(identity.patient, about.study, space, side) for space in identity.spaces]


def _unused(outlines: Mapping[str, Summary], found: Mapping[Series, list[str]]) -> list[str]:
    return sorted(outlines.keys() - {name for names in found.values() for name in names})


def note_unused(cohort: Cohort, files: Mapping[str, Summary], found: Mapping[Series, list[str]]) -> None:
    if unused := _unused(outlines_among(files), found):
        text = f"Passed over {count(len(unused), 'RTSTRUCT or SEG file')} drawn on no measured series"
        cohort.note("files", f"{text}: {some(unused, 3)}.", "info" if found else "warning")


def note_joined(cohort: Cohort, found: Mapping[Series, list[str]]) -> None:
    if several := [names for names in found.values() if len(names) > 1]:
        cohort.note(
            "files",
            f"{len(several):,} series {'has' if len(several) == 1 else 'have'} several RTSTRUCT or SEG "
            f"files, such as {some(several[0], 3)}. Structures of the same name are joined. To use one file, "
            "name it in a `mask` column.",
            "warning",
        )


def _pair(
    candidates: Sequence[Series], outlines: Mapping[str, Summary], keys: Callable[[About], Sequence[Hashable]]
) -> dict[Series, list[str]]:
    """Where several series have an outline's key, as copies do, it goes to the nearest."""
    by_key = defaultdict(list)
    for series in candidates:
        for key in filter(None, keys(series.about)):
            by_key[key].append(series)
    found = defaultdict(list)
    for name, (about, _) in sorted(outlines.items()):
        owners = {
            series: _nearness(name, about, series) for key in keys(about) for series in by_key.get(key, ())
        }
        nearest = max(owners.values(), default=None)
        for series, nearness in owners.items():
            if nearness == nearest:
                found[series].append(name)
    return dict(found)


def _nearness(name: str, outline: About, series: Series) -> tuple[bool, int]:
    """By PatientID first, since an anonymiser may give all series one UID, and then by folder."""
    shared = posixpath.commonprefix([name.split("/"), next(iter(series.files)).split("/")])
    return outline.identity.patient == series.about.identity.patient, len(shared)
