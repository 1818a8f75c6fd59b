"""Joins images that must stay on one side of every split."""

from collections.abc import Iterable, Sequence

from radloom.cohort.case import Case


def components(size: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each item, the first item that it is linked to, directly or not."""
    parent = list(range(size))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    for one, other in links:
        first, second = sorted((root(one), root(other)))
        parent[second] = first
    return [root(item) for item in range(size)]


def join(rows: Iterable[Sequence[str]]) -> list[int]:
    """For each row, the first that shares a non-empty cell of any column with it, directly or not."""
    first: dict[tuple[int, str], int] = {}
    table = list(rows)
    links = [
        (first.setdefault((column, cell), at), at)
        for at, row in enumerate(table)
        for column, cell in enumerate(row)
        if cell
    ]
    return components(len(table), links)


def assign_groups(cases: Sequence[Case]) -> list[str]:
    """Each case's group. Cases that share any tie have one, named after the first of them."""
    heads = join((case.ties.patient, case.ties.group, case.ties.picture, case.ties.study) for case in cases)
    names = [case.ties.group or case.ties.patient or case.image_id for case in cases]
    return [names[head] for head in heads]


def patients_are_certain(cases: Sequence[Case]) -> bool:
    """If so, a copy stays with its patient anyway. Ids that never repeat may just be the names of rows."""
    stated = all(case.ties.knows_patient and not case.ties.guessed for case in cases)
    patients = {(case.ties.patient, case.ties.group, case.ties.study) for case in cases}
    return stated and len(patients) < sum(len(case.scans) or 1 for case in cases)
