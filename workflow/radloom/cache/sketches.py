"""Each image's sketch, and which pairs of them are copies, so that neither is worked out twice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from radloom.base import Array
from radloom.cache import npz
from radloom.cache.code import behind
from radloom.cache.paths import array_path
from radloom.cohort.altered import Pair, find_altered, is_copy
from radloom.digests import digest
from radloom.images.sketch import SKETCH
from radloom.locations import STATE
from radloom.parallel import parallel_map

COMPARED = f"{STATE}/compared.npz"
PAIRS_PER_WORKER = 500  # fewer would not repay starting a process


def read(root: Path, key: str) -> Array | None:
    """None if it is missing or cut short."""
    path = root / array_path(key, "sketch")
    data = path.read_bytes() if path.exists() else b""
    return np.frombuffer(data, SKETCH).reshape(()) if len(data) == SKETCH.itemsize else None


def link_copies(
    root: Path, keys: Sequence[str], signatures: Array, counts: Array, workers: int
) -> list[tuple[int, int]]:
    """Among the sketches of these keys, whose signatures and counts are given."""
    stored, code = npz.read(root / COMPARED), behind("cohort/altered.py").key()
    known = dict(zip(stored["pairs"].tolist(), stored["same"].tolist(), strict=True)) if stored else {}
    used: dict[bytes, bool] = {}

    def compare(pair: Pair) -> bool:
        one, other = read(root, keys[pair.one]), read(root, keys[pair.other])
        assert one is not None and other is not None
        return is_copy(one, other, pair.mirrored)

    def confirm(pairs: Sequence[Pair]) -> list[bool]:
        names = [digest(code, keys[pair.one], keys[pair.other], pair.mirrored).encode() for pair in pairs]
        new = {name: pair for name, pair in zip(names, pairs, strict=True) if name not in known}
        answers = parallel_map(compare, list(new.values()), min(workers, len(new) // PAIRS_PER_WORKER))
        known.update(zip(new, answers, strict=True))
        used.update({name: known[name] for name in names})
        return [known[name] for name in names]

    links = find_altered(signatures, counts, confirm)
    npz.write(
        root / COMPARED, {"pairs": np.array(list(used), "S32"), "same": np.array(list(used.values()), bool)}
    )
    return links
