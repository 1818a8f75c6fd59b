"""Turns named column patterns into configurations: a classifier with its columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from radloom.errors import RadloomError
from radloom.learning.learners import needs_tiles
from radloom.learning.settings import (
    EACH_FAMILY,
    NAMED,
    TILES,
    WITH_NETWORK,
    EvaluationSettings,
    FeatureSet,
    Table,
)
from radloom.wording import some

MOST_FAMILIES = 20
NETWORK = "network"
OF_NETWORK = re.compile(r"network_l\d+_(mean|max|std|class)_\d+(__.+)?")
NO_SET = ""  # the feature set of a baseline, and of `selected`


class Configuration(NamedTuple):
    classifier: str
    feature_set: str

    def __str__(self) -> str:
        return f"{self.classifier} on {self.feature_set}"


def families(columns: Sequence[str]) -> dict[str, list[str]]:
    """Columns by what stands before their first underscore. Empty if that is no useful grouping."""
    found = defaultdict(list)
    for column in columns:
        found[column.partition("_")[0]].append(column)
    kept = {name: members for name, members in found.items() if len(members) > 1 and name != "all"}
    return kept if kept and len(found) > 1 and len(kept) <= MOST_FAMILIES else {}


def named(columns: Sequence[str]) -> list[str]:
    """Those that are not a network's, unless all are."""
    return [column for column in columns if not OF_NETWORK.fullmatch(column)] or list(columns)


def configurations(
    settings: EvaluationSettings, columns: Sequence[str], tiled: bool = False, dropped: Collection[str] = ()
) -> dict[Configuration, list[str]]:
    """`tiled` is whether the images are whole pictures, with tiles for the finder.

    A pattern may name columns that were `dropped` for their instability. A set of only those is left out.
    """
    for item in settings.sets():
        _check_patterns(item, [*columns, *sorted(dropped)])
    expanded = [
        (item, name, part) for item in settings.sets() for name, part in expand(item, columns).items()
    ]
    if repeated := [name for name, times in Counter(name for _, name, _ in expanded).items() if times > 1]:
        raise RadloomError(f"evaluation.feature_sets has more than one set named {some(repeated)}.")
    found = {
        Configuration(who, name): part
        for item, name, part in expanded
        for who in item.classifiers or ()
        if tiled or not needs_tiles(who)
    }
    if not found and any(map(needs_tiles, settings.classifiers)):
        raise RadloomError(
            "The finder needs whole 2D images, one per case, and `tiles` among any evaluation.feature_sets. "
            "To make masks its marks, --set marks=masks. Otherwise add another classifier."
        )
    if not found:
        remedy = "Add `all` to it, or lower stability.min_icc." if dropped else "Add `all` to it."
        raise RadloomError(f"evaluation.feature_sets selects no columns. {remedy}")
    return found


def table_rows(table: Table, available: Sequence[Configuration]) -> list[Configuration]:
    """The configurations that one of the extra tables lists. Those that did not run are left out."""
    return [
        item
        for item in available
        if table.classifier in (None, item.classifier)
        and any(fnmatchcase(item.feature_set, pattern) for pattern in table.feature_sets)
    ]


def expand(item: FeatureSet, columns: Sequence[str]) -> dict[str, list[str]]:
    if item.columns == [EACH_FAMILY]:
        return families(named(columns))
    if item.columns in ([NAMED], [TILES], [WITH_NETWORK]) and item.columns[0] not in columns:
        return _built_in(item, columns)
    own = {column for pattern in item.columns for column in _matching(pattern, columns)}
    if not item.add_each:
        return {item.name: [column for column in columns if column in own]} if own else {}
    return {
        f"{item.name}+{added}": [column for column in columns if column in own or column == added]
        for added in _matching(item.add_each, columns)
        if added not in own
    }


def _built_in(item: FeatureSet, columns: Sequence[str]) -> dict[str, list[str]]:
    """The finder sees no column. Its set has the named ones, by which its model knows an unusual image."""
    own = named(columns)
    others = [column for column in columns if OF_NETWORK.fullmatch(column)] if len(own) < len(columns) else []
    if item.columns == [WITH_NETWORK]:
        return {NETWORK: others, "all": list(columns)} if others else {}
    if item.columns == [TILES]:
        return {TILES: own}
    return {NAMED if others and item.name == "all" else item.name: own}


def _matching(pattern: str, columns: Sequence[str]) -> list[str]:
    """A pattern is a column, a wildcard, or a prefix that ends at an underscore."""
    if pattern in columns:
        return [pattern]
    return [column for column in columns if fnmatchcase(column, pattern) or column.startswith(f"{pattern}_")]


def _check_patterns(item: FeatureSet, columns: Sequence[str]) -> None:
    if item.columns in ([EACH_FAMILY], [NAMED], [TILES], [WITH_NETWORK]):
        return
    for pattern in [*item.columns, item.add_each] if item.add_each else item.columns:
        if not _matching(pattern, columns):
            raise RadloomError(
                f"In the feature set {item.name!r}, {pattern!r} matches no feature. "
                f"The features include {some(columns, 4)}. A column of text is no feature, but can be in "
                "`covariates`."
            )
