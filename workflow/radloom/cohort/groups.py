"""Joins images that must stay on one side of every split."""

from collections.abc import Iterable, Sequence

from radloom.base import Record


def components(size: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each item, the first item that it is linked to, directly or not."""
    parent = list(range(size))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = item = parent[parent[item]]
        return item

    for one, other in links:
        first, second = sorted((root(one), root(other)))
        parent[second] = first
    return [root(item) for item in range(size)]


def assign_groups(rows: Sequence[Record]) -> None:
    """Rows that share a patient, a picture or a given group get one `group`, named after the first."""
    first: dict[tuple[str, str], int] = {}
    links = [
        (first.setdefault((tie, row[tie]), at), at)
        for at, row in enumerate(rows)
        for tie in ("group", "patient", "picture")
        if row.get(tie)
    ]
    names = [row["group"] or row["patient"] or row["image_id"] for row in rows]
    for row, head in zip(rows, components(len(rows), links), strict=True):
        row["group"] = names[head]
