"""Finds copies that were turned, mirrored, zoomed, stretched, shifted or cropped, from their sketches.

Keypoints with near signatures vote for a pair of images. The pair shows one picture if some affine map lays
its keypoints on each other, and the fine detail of the two then agrees, as a whole and in every large part.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from radloom.base import Array
from radloom.cohort.groups import components
from radloom.images.sketch import KEYPOINTS, picture_of

VOTE_BITS, MATCH_BITS = 22, 40  # the most of a signature's 128 that may differ
SORTINGS, NEIGHBOURS = 8, 2
KEYPOINTS_AT_ONCE, IMAGES_AT_ONCE = 2**18, 1000
LEAST_VOTES, LEAST_MATCHES = 2, 4
TRIES = 2  # pairs tried for each picture in a round
MOST_ZOOM, MOST_STRETCH, LEAST_OVERLAP = 2.5, 2.0, 0.4
SAME_DETAIL, SAME_MIDDLE, SAME_PART = 0.8, 0.85, 0.7  # correlations: of the whole, and around one pixel
PART = 32  # pixels along its side
MOST_AGAINST = 0.15  # the share of a part by which differing pixels may outnumber the others
FLAT, DIM = 0.01, 60  # the energy of detail, and the grey level, under which a pixel has no say
NOISE = 2.0  # grey levels: fainter detail than this is not amplified


class Pair(NamedTuple):
    one: int
    other: int
    mirrored: bool


def find_altered(
    signatures: Array, counts: Array, confirm: Callable[[Sequence[Pair]], Iterable[bool]], settled: int = 0
) -> list[tuple[int, int]]:
    """Links between images that show one picture. Two of the first `settled` images are never compared.

    `signatures` and `counts` are those fields of the sketches. `confirm` applies `is_copy` to some pairs.
    In each round, every picture that gained a copy in the last tries its best pairs with other pictures.
    So the work grows with the number of images, however many copies each has.
    """
    pairs = _vote(signatures, counts)
    pairs = pairs[pairs[:, 1] >= settled]
    links: list[tuple[int, int]] = []
    heads, growing = np.arange(len(counts)), np.ones(len(counts), bool)
    while len(pairs := pairs[heads[pairs[:, 0]] != heads[pairs[:, 1]]]) and growing.any():
        ends = heads[pairs[:, :2]].ravel()
        order = np.argsort(ends, kind="stable")
        place = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
        chosen = np.unique(order[(place < TRIES) & growing[ends[order]]] // 2)
        tried = [Pair(one, other, bool(mirrored)) for one, other, mirrored in pairs[chosen].tolist()]
        found = [(pair.one, pair.other) for pair, same in zip(tried, confirm(tried), strict=True) if same]
        links, pairs = links + found, np.delete(pairs, chosen, axis=0)
        heads = np.array(components(len(counts), links))
        growing = np.isin(heads, heads[[one for one, _ in found]])
    return links


def _vote(signatures: Array, counts: Array) -> Array:
    """Likely pairs as rows of (one, other, mirrored), the likeliest first, without comparing all with all.

    Sorted by 32 of their bits, near signatures tend to land side by side, and over several sortings do.
    """
    present = np.broadcast_to((np.arange(KEYPOINTS) < counts[:, None])[:, None], signatures.shape[:3])
    items = np.flatnonzero(present).astype(np.uint32)
    ballots = []
    for sorting in range(SORTINGS):
        order = _sorted(signatures, items, sorting)
        for start in range(0, len(order) + 1, KEYPOINTS_AT_ONCE):
            ballots.append(_ballots(signatures, order[start : start + KEYPOINTS_AT_ONCE + NEIGHBOURS]))
    pairs, votes = np.hstack(list(_count(ballots, len(counts))))
    ranked = pairs[np.argsort(-votes, kind="stable")]
    return np.column_stack(np.unravel_index(ranked, (len(counts), len(counts), 2)))


def _sorted(signatures: Array, items: Array, sorting: int) -> Array:
    """The `items`, which number the signatures, in the order of this sorting's bits."""
    quarters = signatures.reshape(-1, 2).view(np.uint16)
    keys = np.empty((len(items), 2), "<u4")  # sorted as one number, with the item in its low half
    keys[:, 0] = items
    keys[:, 1] = quarters[items, sorting].astype(np.uint32) << 16 | quarters[items, (sorting + 1) % 8]
    keys.view("<u8").ravel().sort()
    return keys[:, 0]


def _ballots(signatures: Array, order: Array) -> Array:
    """Sorted numbers, each of which packs two near signatures' images, their facing and one keypoint."""
    low, high = signatures.reshape(-1, 2).take(order, axis=0).T
    ballots = []
    for gap in range(1, NEIGHBOURS + 1):
        differing = np.bitwise_count(low[gap:] ^ low[:-gap]) + np.bitwise_count(high[gap:] ^ high[:-gap])
        near = np.flatnonzero(differing <= VOTE_BITS)
        both = np.sort([order[near], order[near + gap]], axis=0).astype(np.int64)
        (one, other), facing, (keypoint, _) = np.unravel_index(both, signatures.shape[:3])
        pair = (one * len(signatures) + other) * 2 + (facing[0] != facing[1])
        ballots.append((pair * KEYPOINTS + keypoint)[one != other])
    return np.sort(np.concatenate(ballots))


def _count(ballots: Sequence[Array], images: int) -> Iterator[Array]:
    """The pairs with enough votes, above their votes. A few images at a time, to spare a copy of it all."""
    for first in range(0, images + 1, IMAGES_AT_ONCE):
        span = np.array([first, first + IMAGES_AT_ONCE]) * images * 2 * KEYPOINTS
        cast = np.sort(np.concatenate([each[slice(*each.searchsorted(span))] for each in ballots]))
        one_per_keypoint = cast[np.diff(cast, prepend=-1) > 0]
        pairs, votes = np.unique(one_per_keypoint // KEYPOINTS, return_counts=True)
        yield np.array([pairs, votes])[:, votes >= LEAST_VOTES]


def is_copy(one: Array, other: Array, mirrored: bool) -> bool:
    """Of two sketches."""
    import cv2

    first, second = picture_of(one), picture_of(other)
    target, source = _matches(one, other, mirrored)
    if mirrored:
        second, source[:, 0] = second[:, ::-1].copy(), second.shape[1] - 1 - source[:, 0]
    for move in _moves(source, target):
        if _zoom(move) < 1:  # the wider view is laid on the closer one
            same = _agree(second, first, cv2.invertAffineTransform(move))
        else:
            same = _agree(first, second, move)
        if same:
            return True
    return False


def _moves(source: Array, target: Array) -> Iterator[Array]:
    """Affine maps between matched keypoints. The one without stretch is steadier where they are few."""
    import cv2

    if len(target) < LEAST_MATCHES:
        return
    for estimate in (cv2.estimateAffinePartial2D, cv2.estimateAffine2D):
        move, inliers = estimate(source, target, ransacReprojThreshold=1.5, maxIters=200)
        if _plausible(move) and len(np.unique(target[inliers.ravel() > 0], axis=0)) >= LEAST_MATCHES:
            yield move


def _plausible(move: Array | None) -> bool:
    if move is None or not np.isfinite(move).all():
        return False
    most, least = np.linalg.svd(move[:, :2], compute_uv=False)
    return bool(most < MOST_STRETCH * least and 1 / MOST_ZOOM < _zoom(move) < MOST_ZOOM)


def _zoom(move: Array) -> float:
    return float(np.sqrt(abs(np.linalg.det(move[:, :2]))))


def _agree(first: Array, second: Array, move: Array) -> bool:
    """Whether `second`, laid on `first` by `move`, shows the same."""
    import cv2

    size, zoom = (first.shape[1], first.shape[0]), _zoom(move)
    laid = cv2.warpAffine(second, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(second.shape, np.uint8), move, size)
    overlap = cv2.erode(covered, np.ones((5, 5), np.uint8), borderValue=(0,)) > 0
    lit = overlap & (cv2.erode(np.minimum(first, laid), np.ones((3, 3), np.uint8)) > 1)  # not a filled corner
    if overlap.mean() < LEAST_OVERLAP or lit.sum() < 100:
        return False
    own, theirs = _detail(first, zoom), _detail(laid, zoom)
    if own[lit] @ theirs[lit] <= SAME_DETAIL * np.linalg.norm(own[lit]) * np.linalg.norm(theirs[lit]):
        return False
    return not _differ_in_part(own, theirs, overlap, lit & (np.maximum(first, laid) > DIM), zoom)


def _differ_in_part(own: Array, theirs: Array, overlap: Array, bright: Array, zoom: float) -> bool:
    """Whether the detail of a large part differs. Shared lettering can outweigh that in the whole.

    Pixels are counted, so that an arrow drawn on a copy does not decide. The middle is held to more,
    because it is seldom the dim background, whose noise differs between copies.
    """
    import cv2

    energy = cv2.GaussianBlur(own * own + theirs * theirs, (0, 0), 2 * zoom)
    shared = 2 * cv2.GaussianBlur(own * theirs, (0, 0), 2 * zoom)
    detailed = overlap & (energy > FLAT)
    middle = tuple(slice(size // 3, size - size // 3) for size in own.shape)
    if np.where(shared > SAME_MIDDLE * energy, -1, 1)[middle][detailed[middle]].sum() > 0:
        return True
    against = np.where(shared > SAME_PART * energy, -1.0, 1.0) * (detailed & bright)
    return bool(cv2.blur(against, (PART, PART), borderType=cv2.BORDER_CONSTANT).max() > MOST_AGAINST)


def _matches(one: Array, other: Array, mirrored: bool) -> tuple[Array, Array]:
    """The places of the keypoints that are each other's nearest."""
    own, theirs = one["signatures"][0, : one["count"]], other["signatures"][int(mirrored), : other["count"]]
    differing = np.bitwise_count(own[:, None, 0] ^ theirs[:, 0]) + np.bitwise_count(
        own[:, None, 1] ^ theirs[:, 1]
    )
    nearest = differing.argmin(axis=1)
    mutual = differing.argmin(axis=0)[nearest] == np.arange(len(own))
    kept = np.flatnonzero(mutual & (differing.min(axis=1) <= MATCH_BITS))
    return one["points"][kept].astype(np.float32), other["points"][nearest[kept]].astype(np.float32)


def _detail(picture: Array, zoom: float) -> Array:
    """Fine structure at even local contrast, so that outlines and lettering count for no more than tissue."""
    import cv2

    smooth = cv2.GaussianBlur(picture, (0, 0), 0.6 * zoom)
    fine = smooth - cv2.GaussianBlur(smooth, (0, 0), 1.5 * zoom)
    return np.asarray(fine / (np.sqrt(cv2.GaussianBlur(fine * fine, (0, 0), 2 * zoom)) + NOISE))
