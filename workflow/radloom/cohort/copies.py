"""Finds copies of one picture: identical, re-saved, resized, sharpened or mirrored. altered.py finds others.

Thumbnails of different patients correlate at up to 0.99, because their outlines agree. So the
thumbnails are reduced to detail of even local contrast, in which different patients stay near 0.8.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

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
    heads = _identical(thumbnails)
    links = [(at, head) for at, head in enumerate(heads) if at != head]
    positions = np.array([at for at, head in enumerate(heads) if at == head and any(thumbnails[at])], int)
    if rule == "similar" and len(positions) > 1:
        links += [(one, other) for one, other in _similar(thumbnails, positions).tolist()]
    return components(len(thumbnails), chain(links, known))


def _identical(contents: Iterable[bytes]) -> list[int]:
    """For each, the first with the same bytes. Empty or zero ones match nothing."""
    first: dict[str, int] = {}
    return [first.setdefault(sha256(each), at) if any(each) else at for at, each in enumerate(contents)]


def find_repeated_rows(columns: Collection[Array]) -> list[int]:
    """In a feature table, copies have the same row. Grades and counts agree by chance, so do not count."""
    size = len(next(iter(columns)))
    measured, fractions = 0, np.zeros(size, int)
    alike, kinds = (
        np.arange(size),
        np.zeros(size, int),
    )  # the rows that agree with another so far, and with which
    for values in columns:
        fractional = values > np.floor(values)
        if fractional.any() and _has_many_values(values):
            measured, fractions = measured + 1, fractions + fractional
            levels = np.unique(values[alike], return_inverse=True)[1]
            _, kinds, sizes = np.unique(kinds * size + levels, return_inverse=True, return_counts=True)
            alike, kinds = alike[sizes[kinds] > 1], kinds[sizes[kinds] > 1]
    heads = np.arange(size)
    if measured >= ENOUGH_COLUMNS:
        _, first, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        heads[alike] = alike[first[kinds]]
    # A blank image's features are mostly whole numbers, and it is no copy of another blank.
    return list(np.where(fractions > measured / 2, heads, np.arange(size)).tolist())


def _has_many_values(values: Array) -> bool:
    return any(len(np.unique(part)) > FEW_VALUES for part in (values[:100], values))  # the first is quick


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


def _similar(thumbnails: Sequence[bytes], positions: Array) -> Array:
    """Pairs of these positions. Detail is worked out a block at a time, to bound the memory."""
    found = [np.empty((0, 2), int)]
    for candidates in _blocks(_candidates(thumbnails, positions)):
        pairs = positions[candidates % len(positions)]
        mirrored = (candidates >= len(positions)).sum(axis=1) == 1
        one, other = (_stack(thumbnails, side) for side in pairs.T)
        keep = np.vecdot(_unit(one), _unit(_mirror(other, mirrored))) > SAME_OUTLINE
        own, theirs = _detail(one[keep]), _mirror(_detail(other[keep]), mirrored[keep])
        same = (np.vecdot(_unit(own), _unit(theirs)) > SAME_DETAIL) & _same_middle(own, theirs)
        found.append(pairs[keep][same])
    return np.concatenate(found)


def _stack(thumbnails: Sequence[bytes], positions: Array) -> Array:
    joined = b"".join(thumbnails[at] for at in positions.tolist())
    return np.frombuffer(joined, np.uint8).reshape(-1, SIDE, SIDE)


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


def _candidates(thumbnails: Sequence[bytes], positions: Array) -> Array:
    """Likely pairs, without comparing all with all.

    Item i is at positions[i], and item i + n is its mirror.
    Each item gets bits from random projections. Sorted by a random choice of those bits, copies tend
    to land side by side, and over many sortings almost surely do.
    """
    random = np.random.default_rng(0)
    planes = random.standard_normal((BITS, SIDE, SIDE), np.float32)
    facings = np.array([planes, planes[:, :, ::-1]]).reshape(2, BITS, -1)
    blocks = (_unit(_detail(_stack(thumbnails, block))) for block in _blocks(positions))
    bits = np.concatenate([np.packbits(facings @ block.T > 0, axis=1) for block in blocks], axis=2)
    packed = np.hstack(list(bits))  # (bytes, items)
    words = np.ascontiguousarray(packed.T).view(np.uint64).T.copy()
    size, found = packed.shape[1], []
    for _ in range(SORTINGS):
        code = np.zeros(size, np.uint32)
        for bit in random.choice(BITS, 32, replace=False).tolist():
            code <<= 1
            code |= packed[bit // 8] >> (7 - bit % 8) & 1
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
