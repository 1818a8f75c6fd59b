"""`radloom explain`, `verify` and `clean`."""

import json
from pathlib import Path

from radloom.cache import arrays
from radloom.cli.terminal import print_table
from radloom.errors import RadloomError
from radloom.launch.progress import console
from radloom.results import audit, cleaning
from radloom.results.folder import Results
from radloom.wording import count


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
    for name, rows in trail.items():
        header = [column for column in (rows[0] if rows else ()) if column not in ("image_id", "label")]
        cells = (
            [f"{float(row[key]):.3f}" if key.startswith("probability_") else row[key] for key in header]
            for row in rows
        )
        console.print(f"\n{name}" + ("" if rows else ": not listed"))
        print_table([key.replace("probability_", "p ") for key in header], cells)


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
