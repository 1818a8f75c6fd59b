"""`radloom explain`, `verify` and `clean`."""

import json
from pathlib import Path

from radloom.cache import arrays
from radloom.cache.keys import Address
from radloom.cache.paths import SHARDS
from radloom.cache.shards import read_cohort
from radloom.cli.terminal import print_table
from radloom.errors import RadloomError
from radloom.launch.progress import console
from radloom.results import audit, cleaning
from radloom.results.folder import PARTS, Results
from radloom.wording import count

OF_PARTS = ("scan", "channel", "region", "status", "reason", "features")


def explain(root: Path, image_id: str) -> None:
    results = Results.existing(root)
    trail = audit.trail(results, image_id)
    (sample,) = trail.pop("samples.csv")
    for name, value in sample.items():
        if value:
            console.print(f"{name:<18}{value}")
    if about := sample.get("array") and arrays.read_description(results.root, Path(sample["array"]).stem):
        from radloom.cache.feature_files import read_features

        file = read_features(results.root / sample["features"])
        origin = file.origin if file else vars(about)
        for name in ("preprocess", "features", "versions"):
            console.print(f"{f'{name} used':<18}{json.dumps(origin.get(name))}")
    if files := _files_behind(results, sample):
        console.print("\nfiles")
        for name, sha256 in files.items():
            console.print(f"{sha256}  {name}", soft_wrap=True)
    for name, rows in trail.items():
        header = [column for column in (rows[0] if rows else ()) if column not in ("image_id", "label")]
        if name == PARTS:
            header = [column for column in OF_PARTS if any(row.get(column) for row in rows)]
        cells = ([_shown(key, row[key]) for key in header] for row in rows)
        console.print(f"\n{name}" + ("" if rows else ": not listed"))
        print_table([key.replace("probability_", "p ") for key in header], cells)


def _shown(column: str, cell: str) -> str:
    return f"{float(cell):.3f}" if cell and column.startswith(("probability_", "threshold")) else cell


def _files_behind(results: Results, sample: dict[str, str]) -> dict[str, str]:
    """The hash of each file of its image and masks, as the run that wrote samples.csv found them."""
    for path in (results.root / SHARDS).glob("cohort.*.jsonl") if sample.get("sha256") else ():
        for case, addresses in read_cohort(path):
            if case.image_id == sample["image_id"] and any(_is_of(sample, address) for address in addresses):
                return {
                    file: sha256
                    for address in addresses
                    for scan in [case.scan(address.part.scan)]
                    for name, joint in zip(scan.names, address.hashes, strict=True)
                    for file, sha256 in zip(
                        scan.files_of(name), address.members.get(name, [joint]), strict=True
                    )
                }
    return {}


def _is_of(sample: dict[str, str], address: Address) -> bool:
    is_its_array = not sample["array"] or Path(sample["array"]).stem == address.array_key
    return is_its_array and address.hashes[0] == sample["sha256"]


def verify(root: Path) -> None:
    results = Results.existing(root)
    results.lock()
    checked, faults = audit.verify(results)
    for name, fault in sorted(faults.items()):
        console.print(f"{fault}: {name}")
    if faults:
        raise RadloomError(
            f"{count(len(faults), 'file')} missing or altered. Run the study again to rebuild them."
        )
    console.print(f"All {checked:,} files match their recorded hashes.")


def clean(root: Path) -> None:
    results = Results.existing(root)
    results.lock()
    files, size = cleaning.clean(results)
    console.print(f"Deleted {count(files, 'file')}, {size / 1e6:,.1f} MB.")
