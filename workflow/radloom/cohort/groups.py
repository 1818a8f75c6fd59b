"""Joins images that must stay on one side of every split."""

from collections.abc import Iterable, Sequence

from radloom.cohort.case import Case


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


def assign_groups(cases: Sequence[Case]) -> list[str]:
    """Each case's group. Cases that share any tie have one, named after the first of them."""
    first: dict[tuple[str, str], int] = {}
    links = [(first.setdefault(tie, at), at) for at, case in enumerate(cases) for tie in case.ties.known()]
    names = [case.ties.group or case.ties.patient or case.image_id for case in cases]
    return [names[head] for head in components(len(cases), links)]
