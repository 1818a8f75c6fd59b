"""Frees the space that the current study does not need."""

import os
import shutil
from pathlib import Path

from radloom.cache.paths import EXAMPLES, FITS, KEY, PER_IMAGE, SHARDS, listing
from radloom.errors import RadloomError
from radloom.results import history
from radloom.results.folder import PARTS, PROVENANCE, Results, read_json
from radloom.results.plan import Plan
from radloom.results.receipts import RECEIPTS, SPARES


def prune(root: Path, plan: Plan) -> None:
    """Delete the receipts, spares and shard files of other plans."""
    current = {*plan.keys.values(), *plan.shards}
    for path in [path for folder in (RECEIPTS, SPARES, SHARDS) for path in (root / folder).glob("*")]:
        if current.isdisjoint(KEY.findall(path.name)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def clean(results: Results) -> tuple[int, int]:
    """Delete the history, and cached files whose key no record mentions. Returns the files and the bytes."""
    root = results.root
    if PROVENANCE not in results.owned() and any(root.glob(f"history/*/{history.MANIFEST}")):
        raise RadloomError(
            f"The last run in {root} did not finish, and history/ holds the only whole study. "
            "Finish a run first."
        )
    records = [
        *root.glob("samples.csv"),
        *root.glob(PARTS),
        *(root / SHARDS).glob("*.json*"),
        *(root / RECEIPTS).glob("*.json"),
    ]
    used = {key for path in records for key in KEY.findall(path.read_text("utf-8", "replace"))}
    cached = [
        *listing(root),
        *(f"{folder}/{path.name}" for folder in (FITS, EXAMPLES) for path in (root / folder).glob("*")),
    ]
    doomed = [name for name in cached if Path(name).name.partition(".")[0] not in used]
    for manifest in root.glob(f"history/*/{history.MANIFEST}"):
        folder = manifest.parent.relative_to(root)
        doomed += [str(folder / name) for name in (*read_json(manifest, list[str]()), history.MANIFEST)]

    # A link, or a doctored manifest, must not lead out of the cache.
    inside = tuple(f"{os.path.realpath(root)}/{name}/" for name in (*PER_IMAGE, "history", FITS, EXAMPLES))
    doomed = [
        name
        for name in doomed
        if os.path.realpath(root / name).startswith(inside) and (root / name).is_file()
    ]
    size = sum((root / name).stat().st_size for name in doomed)
    for name in doomed:
        (root / name).unlink()
    history.remove_empty(root, doomed)
    return len(doomed), size
