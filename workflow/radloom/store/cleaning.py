"""Frees the space that the current study does not need."""

import json
import os
from pathlib import Path

from radloom.store import artifacts, history
from radloom.store.plan import COHORT, EXAMPLES, FITS, Plan
from radloom.store.results import Results


def clean(results: Results) -> tuple[int, int]:
    """Delete the history and unused cached files. Returns how many files, and how many bytes."""
    root, plan = results.root, Plan.read(results.root)
    samples = json.loads((root / COHORT).read_bytes()) if plan.shards else []
    used = {sample[kind] for sample in samples for kind in ("array_key", "features_key")}
    used.update(Path(name).stem for files in plan.vouched(root).values() for name in files)
    cached = list(artifacts.listing(root))
    cached += [
        str(path.relative_to(root)) for folder in (FITS, EXAMPLES) for path in (root / folder).glob("*")
    ]
    doomed = [name for name in cached if Path(name).name.partition(".")[0] not in used]
    for manifest in root.glob(f"history/*/{history.MANIFEST}"):
        folder = manifest.parent.relative_to(root)
        doomed += [str(folder / name) for name in (*json.loads(manifest.read_bytes()), history.MANIFEST)]

    # A link, or a doctored manifest, must not lead out of the store.
    inside = tuple(
        os.path.realpath(root) + f"/{name}/" for name in (*artifacts.FOLDERS, "history", FITS, EXAMPLES)
    )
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
