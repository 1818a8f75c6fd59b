"""Checks, explains and cleans a results folder."""

import difflib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from radloom.errors import RadloomError
from radloom.spreadsheet import from_csv
from radloom.store import artifacts, history
from radloom.store.keys import file_sha256
from radloom.store.plan import COHORT, EXAMPLES, FITS, Plan
from radloom.store.results import Results

HASHED = ("array", "mask_array", "features")  # columns of samples.csv, each with a `_sha256` twin


def verify(results: Results) -> tuple[int, dict[str, str]]:
    """How many files were checked, and what is wrong with which. The next run rebuilds those."""
    root, plan = results.root, Plan.read(results.root)
    expected: dict[str, str] = {}
    for receipt in plan.receipts():
        if (root / receipt).exists():
            expected |= json.loads((root / receipt).read_bytes())["files"]
    faults = _compare(root, expected)
    if "samples.csv" in expected and "samples.csv" not in faults:
        per_image = {
            row[name]: row[f"{name}_sha256"] for row in _samples(root) for name in HASHED if row.get(name)
        }
        faults |= _compare(root, per_image)
        expected |= per_image
        for key in (Path(name).stem for name in per_image if name.endswith(".npy") and ".mask" not in name):
            if artifacts.read_description(root, key) is None:
                name = artifacts.array_path(key, "json")
                faults[name] = "altered" if (root / name).exists() else "missing"
    results.mark_damaged({name for name, fault in faults.items() if fault == "altered"})
    if not faults and not all((root / receipt).exists() for receipt in plan.receipts()):
        raise RadloomError(f"The last run in {root} did not finish. Run it again, then verify.")
    return len(expected), faults


def _compare(root: Path, expected: dict[str, str]) -> dict[str, str]:
    faults = {}
    for name, sha256 in expected.items():
        if not (root / name).is_file():
            faults[name] = "missing"
        elif file_sha256(root / name) != sha256:
            faults[name] = "altered"
    return faults


def _samples(root: Path) -> Iterator[dict[str, str]]:
    return iter(from_csv((root / "samples.csv").read_bytes()))


def trail(results: Results, image_id: str) -> dict[str, list[dict[str, str]]]:
    """What each table says of one image."""
    root = results.root
    if not (root / "samples.csv").exists():
        raise RadloomError(f"{root} has no samples.csv yet. Finish a run first.")
    found: dict[str, list[dict[str, str]]] = {}
    for name in ("samples.csv", "folds.csv", "predictions.csv"):
        if name in results.owned() and (root / name).exists():
            found[name] = [row for row in from_csv((root / name).read_bytes()) if row["image_id"] == image_id]
    if not found["samples.csv"]:
        near = difflib.get_close_matches(image_id, [row["image_id"] for row in _samples(root)], 1, 0)
        raise RadloomError(f"{root} has no image {image_id!r}. Did you mean {near[0]!r}?")
    return found


def clean(results: Results) -> tuple[int, int]:
    """Delete the history and unused cached files. Returns how many files, and how many bytes."""
    root, plan = results.root, Plan.read(results.root)
    samples = json.loads((root / COHORT).read_bytes()) if plan.shards else []
    used = {sample[kind] for sample in samples for kind in ("array_key", "features_key")}
    for receipt in plan.receipts():
        if (root / receipt).exists():
            used.update(Path(name).stem for name in json.loads((root / receipt).read_bytes())["files"])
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
