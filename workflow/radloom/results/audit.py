"""Checks a results folder against its records, and looks one image up in them."""

import difflib
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from radloom.cache import arrays, paths, tile_files
from radloom.digests import file_sha256
from radloom.errors import RadloomError
from radloom.results.folder import PARTS, PROVENANCE, Results
from radloom.results.receipts import RECEIPTS
from radloom.spreadsheet import from_csv


def verify(results: Results) -> tuple[int, dict[str, str]]:
    """How many files were checked, and what is wrong with which. The next run rebuilds those."""
    root = results.root
    outputs = {name: results.claimed_hashes(name)[-1] for name in results.owned()}
    faults = _compare(root, outputs)
    listing = PARTS if PARTS in outputs else "samples.csv"
    if listing in outputs and listing not in faults:
        per_image = dict(_listed_in(root / listing))
        keys = [
            Path(name).stem for name in per_image if name.endswith(".npy") and not name.endswith(".mask.npy")
        ]
    else:  # each array's description still holds its hash
        keys = [Path(name).stem for name in paths.listing(root) if name.endswith(".json")]
        described = ((key, arrays.read_description(root, key)) for key in keys)
        per_image = {
            name: sha256 for key, about in described if about for name, sha256 in about.hashes(key).items()
        }
    per_image |= tile_files.read_indexes(
        [*root.glob(tile_files.INDEXES), *root.glob(tile_files.PERTURBED_INDEXES)]
    )
    damage = _compare(root, per_image)
    for key in keys:
        if not arrays.read_description(root, key):  # it holds its own checksum
            name = paths.array_path(key, "json")
            damage[name] = "altered" if (root / name).exists() else "missing"
    results.mark_damaged([name for name, fault in damage.items() if fault == "altered"])
    cut_short = PROVENANCE not in outputs or not all(
        path.stat().st_size for path in (root / RECEIPTS).glob("*")
    )
    if cut_short and not faults and not damage:
        raise RadloomError(f"The last run in {root} did not finish. Run it again, then verify.")
    return len(per_image) + len(outputs), faults | damage


def _listed_in(path: Path) -> Iterator[tuple[str, str]]:
    for row in from_csv(path.read_bytes()):
        yield from (
            (row[name], row[f"{name}_sha256"])
            for name in ("array", "mask_array", "features")
            if row.get(name) and row.get(f"{name}_sha256")
        )


def _compare(root: Path, expected: dict[str, str]) -> dict[str, str]:
    faults = {}
    for name, sha256 in expected.items():
        if not (root / name).is_file():
            faults[name] = "missing"
        elif file_sha256(root / name) != sha256:
            faults[name] = "altered"
    return faults


def trail(results: Results, image_id: str) -> dict[str, list[dict[str, str]]]:
    """What each table says of one image."""
    root = results.root
    found: dict[str, list[dict[str, str]]] = {}
    if not (root / "samples.csv").exists():
        raise RadloomError(f"{root} has no samples.csv yet. Finish a run first.")
    for name in ("samples.csv", PARTS, "folds.csv", "predictions.csv", "findings.csv"):
        if name in results.owned() and (root / name).exists():
            found[name] = [row for row in from_csv((root / name).read_bytes()) if row["image_id"] == image_id]
    if not found["samples.csv"]:
        patients = {
            row["image_id"]: row.get("patient") for row in from_csv((root / "samples.csv").read_bytes())
        }
        near = [name for name, patient in patients.items() if patient == image_id]
        near = near or difflib.get_close_matches(image_id, patients, 1, 0)
        raise RadloomError(f"{root} has no image {image_id!r}. Did you mean {near[0]!r}?")
    _add_thresholds(results, found.get("predictions.csv", []))
    return found


def _add_thresholds(results: Results, predictions: list[dict[str, str]]) -> None:
    """Each fold has its own, in its classifier's table. With more than two classes there are none."""
    fit = itemgetter("classifier", "feature_set", "repeat", "fold")
    tables = {f"metrics/{row['classifier']}.csv" for row in predictions}.intersection(results.owned())
    thresholds = {
        fit(row): row["threshold"]
        for name in tables
        if (results.root / name).exists()
        for row in from_csv((results.root / name).read_bytes())
        if row.get("threshold")
    }
    for row in predictions if thresholds else ():
        row["threshold"] = thresholds.get(fit(row), "")
