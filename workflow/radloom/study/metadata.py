"""What the `metadata` baseline sees: all that is known of a case without looking at its pixels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from radloom.base import Array
from radloom.images.facts import Facts
from radloom.study.samples import Sample

MOST_INDICATORS = 200  # bounds the baseline's time and memory where nearly every case has its own site


def encode(samples: Sequence[Sample], sites: bool) -> Array:
    """(cases, facts): each scan's file, which parts are missing, and the site if `sites`."""
    columns = [np.empty((len(samples), 0))]
    scans = [sample.scans for sample in samples]
    for name in sorted({name for own in scans for name in own}):
        columns += _of_files([own[name].facts if name in own else None for own in scans])
    gaps = np.array([[bool(part.reason) for part in sample.parts] for sample in samples], bool)
    columns.append(gaps[:, gaps.any(axis=0)])
    if sites:
        columns.append(_indicators([sample.case.site for sample in samples]))
    return np.ascontiguousarray(np.hstack(columns))


def _of_files(facts: list[Facts | None]) -> list[Array]:
    """What is not known is 0."""
    numbers = [
        (f.width, f.height, f.slices, f.bits, f.spacing_mm or 0, f.width / f.height) if f else (0,) * 6
        for f in facts
    ]
    columns = [np.array(numbers), _indicators([fact.format if fact else "" for fact in facts])]
    gaps = np.array([[(fact.slice_mm or 0) if fact else 0] for fact in facts])
    return [*columns, gaps] if gaps.any() else columns


def _indicators(names: list[str]) -> Array:
    """A column for each of the commonest names."""
    commonest = [name for name, _ in Counter(names).most_common(MOST_INDICATORS)]
    return np.asarray(np.array(names)[:, None] == commonest)
