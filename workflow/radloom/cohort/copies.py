"""Finds copies of one picture: identical, re-saved, resized, sharpened or mirrored. altered.py finds others.

Thumbnails of different patients correlate at up to 0.99, because their outlines agree. So the
thumbnails are reduced to detail of even local contrast, in which different patients stay near 0.8.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from radloom.base import Array
from radloom.cohort.case import Case, warn_about
from radloom.cohort.groups import components
from radloom.digests import sha256
from radloom.notes import Note

SIDE = 32
SAME_DETAIL, SAME_OUTLINE = 0.9, 0.96  # correlations that a copy passes
MIDDLE = slice(11, 21)
FLAT = 100  # the energy of detail under which a middle has no say
NOISE = 3  # grey levels: fainter detail than this is not amplified
BITS, MOST_DIFFERING_BITS = 256, 54
SORTINGS, NEIGHBOURS = 48, 6
BLOCK = 4096
ENOUGH_COLUMNS, FEW_VALUES = 5, 10  # so many columns of more distinct values tell two images apart


def find_copies(
    thumbnails: Sequence[bytes], rule: str = "similar", known: Iterable[tuple[int, int]] = ()
) -> list[int]:
    """For each thumbnail, the first that shows the same picture. Blank ones match nothing.

    `known` are pairs that were found to be copies in other ways.
    """
    links = list(enumerate(_identical(thumbnails)))
    positions = np.array([at for at, head in links if at == head and any(thumbnails[at])], int)
    if rule == "similar" and len(positions) > 1:
        distinct = np.frombuffer(b"".join(thumbnails[at] for at in positions), np.uint8)
        links += [
            (one, other) for one, other in positions[_similar(distinct.reshape(-1, SIDE, SIDE))].tolist()
        ]
    return components(len(thumbnails), [*links, *known])


def _identical(contents: Iterable[bytes]) -> list[int]:
    """For each, the first with the same bytes. Empty or zero ones match nothing."""
    first: dict[bytes, int] = {}
    return [first.setdefault(content, at) if any(content) else at for at, content in enumerate(contents)]


def find_repeated_rows(columns: Collection[Array]) -> list[int]:
    """In a feature table, copies have the same row. Grades and counts agree by chance, so do not count."""
    measured = [
        values for values in columns if (values % 1 > 0).any() and len(np.unique(values)) > FEW_VALUES
    ]
    if len(measured) < ENOUGH_COLUMNS:
        return list(range(len(next(iter(columns)))))
    # A blank image's features are mostly whole numbers, and it is no copy of another blank.
    return _identical(
        sha256(row.data).encode() if np.mean(row % 1 > 0) > 0.5 else b"" for row in np.column_stack(measured)
    )


def among_owners(owners: Sequence[int], heads: Sequence[int]) -> list[int]:
    """From each picture's first copy to each case's. `owners` has each picture's case."""
    return components(max(owners) + 1, ((owners[at], owners[head]) for at, head in enumerate(heads)))


def tie_copies(cases: Sequence[Case], heads: Sequence[int]) -> list[Note]:
    """Tie each case that has copies to the first that shows its picture, and say which are the later ones."""
    sizes = Counter(heads)
    for case, head in zip(cases, heads, strict=True):
        case.ties.picture = cases[head].image_id if sizes[head] > 1 else ""
    later = [cases[at] for at, head in enumerate(heads) if at != head]
    return warn_about(later, "copies", "Copies of another image, and kept in its group")


def _similar(thumbnails: Array) -> Array:
    detail = np.concatenate([_detail(block) for block in _blocks(thumbnails)])
    found = [np.empty((0, 2), int)]
    for pairs in _blocks(_candidates(detail)):
        (one, other), mirrored = (pairs % len(detail)).T, (pairs >= len(detail)).sum(axis=1) == 1
        keep = np.ones(len(pairs), bool)
        for images, least in ((detail, SAME_DETAIL), (thumbnails, SAME_OUTLINE)):
            turned = _mirror(images[other[keep]], mirrored[keep])
            keep[keep] = np.vecdot(_unit(images[one[keep]]), _unit(turned)) > least
        keep[keep] = _same_middle(detail[one[keep]], _mirror(detail[other[keep]], mirrored[keep]))
        found.append(np.column_stack([one[keep], other[keep]]))
    return np.concatenate(found)


def _mirror(images: Array, which: Array) -> Array:
    return np.where(which[:, None, None], images[:, :, ::-1], images)


def _same_middle(one: Array, other: Array) -> Array:
    """Shared lettering round the edge can carry the correlations of two whole thumbnails."""
    own, theirs = (detail[:, MIDDLE, MIDDLE].astype(np.float32) for detail in (one, other))
    shared, energy = (part.sum(axis=(1, 2)) + FLAT for part in (2 * own * theirs, own**2 + theirs**2))
    return np.asarray(shared > SAME_DETAIL * energy)


def _detail(thumbnails: Array) -> Array:
    blur = np.exp(-0.5 * np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) ** 2)
    blur = np.where(blur > 1e-4, blur / blur.sum(axis=1, keepdims=True), 0).astype(np.float32)
    fine = thumbnails.astype(np.float32)
    fine -= blur @ fine @ blur.T
    return np.asarray(np.rint(48 * fine / (np.sqrt(blur @ (fine * fine) @ blur.T) + NOISE)), np.int8)


def _candidates(detail: Array) -> Array:
    """Likely pairs, without comparing all with all. Item i + n is image i mirrored.

    Each item gets bits from random projections. Sorted by a random choice of those bits, copies tend
    to land side by side, and over many sortings almost surely do.
    """
    random = np.random.default_rng(0)
    planes = random.standard_normal((BITS, SIDE, SIDE), np.float32)
    bits = np.hstack(
        [
            facing.reshape(BITS, -1) @ _unit(block).T > 0
            for facing in (planes, planes[:, :, ::-1].copy())
            for block in _blocks(detail)
        ]
    )
    words = np.ascontiguousarray(np.packbits(bits, axis=0).T).view(np.uint64).T.copy()
    size, found = bits.shape[1], []
    for _ in range(SORTINGS):
        code = np.zeros(size, np.uint32)
        for bit in random.choice(BITS, 32, replace=False):
            code <<= 1
            code |= bits[bit]
        order = np.argsort(code, kind="stable")
        lined_up = words.take(order, axis=1)
        for gap in range(1, min(NEIGHBOURS + 1, size)):
            differing = np.bitwise_count(lined_up[:, gap:] ^ lined_up[:, :-gap]).sum(axis=0, dtype=np.uint16)
            near = np.flatnonzero(differing <= MOST_DIFFERING_BITS)
            one, other = order[near], order[near + gap]
            found.append(
                (np.minimum(one, other) * size + np.maximum(one, other))[abs(one - other) != size // 2]
            )
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), size))


def _unit(images: Array) -> Array:
    flat = images.reshape(len(images), SIDE * SIDE).astype(np.float32)
    flat -= flat.mean(axis=1, keepdims=True)
    return np.asarray(flat / (np.sqrt(np.vecdot(flat, flat))[:, None] + 1e-6))


def _blocks(items: Array) -> Iterator[Array]:
    return (items[start : start + BLOCK] for start in range(0, len(items), BLOCK))
