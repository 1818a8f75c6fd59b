"""Checks a results folder against its records, and looks one image up in them."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from radloom.errors import RadloomError
from radloom.spreadsheet import from_csv
from radloom.store import artifacts, atomic, shard_tables
from radloom.store.keys import file_sha256
from radloom.store.plan import Plan, shard_table
from radloom.store.results import Results


def verify(results: Results) -> tuple[int, dict[str, str]]:
    """How many files were checked, and what is wrong with which. The next run rebuilds those."""
    root, plan = results.root, Plan.read(results.root)
    vouched = plan.vouched(root)
    shards = [shard for shard in plan.shards if atomic.holds_arrays(root / shard_table(shard))]
    per_image = dict(pair for shard in shards for pair in _per_image(root, shard))
    outputs = {name: sha256 for files in vouched.values() for name, sha256 in files.items()}
    faults = _compare(root, per_image | outputs)
    results.mark_damaged([name for name, fault in faults.items() if fault == "altered" and name in per_image])
    if not faults and (len(vouched), len(shards)) != (len(plan.receipts()), len(plan.shards)):
        raise RadloomError(f"The last run in {root} did not finish. Run it again, then verify.")
    return len(per_image) + len(outputs), faults


def _per_image(root: Path, shard: str) -> Iterator[tuple[str, str]]:
    pairs = zip(shard_tables.read_entries(root, shard), shard_tables.read_records(root, shard), strict=True)
    for entry, record in pairs:
        if "reason" in record:
            continue
        key = entry["array_key"]
        yield artifacts.features_path(entry["features_key"]), record["features_sha256"]
        yield artifacts.array_path(key), record["array_sha256"]
        if record["mask_array_sha256"]:
            yield artifacts.array_path(key, "mask.npy"), record["mask_array_sha256"]
        if artifacts.read_description(root, key) is None:  # it holds its own checksum
            yield artifacts.array_path(key, "json"), "no longer matches"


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
