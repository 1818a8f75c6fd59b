"""IBSI's features of volumes against PyRadiomics and Pictologics, by CPU time on one core; and memory.

PYRADIOMICS_PYTHON and PICTOLOGICS_PYTHON name interpreters that have the pins in envs/ installed.
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd

import radloom
from benchmarks.measuring import Row, at_least, command, public, scratch
from radloom.features.ibsi import FAMILIES

Pairs = list[tuple[Path, Path]]
PEERS = {"PyRadiomics": 5, "Pictologics": 1}  # with the least ratio that is wanted
TURNS = 3
ALL = {"families": ["ibsi"], "bins": {"width": 25}}
OF_PICTOLOGICS = ALL | {
    "families": [name for name in FAMILIES if name != "loc"],
    "morph": {"autocorrelation": False},
}


def children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def ours(pairs: Pairs, spacing: int, features: dict[str, object], rounds: int) -> float:
    best, settings = math.inf, {"preprocess": {"spacing_mm": spacing}, "features": features}
    for _ in range(rounds):
        start = time.process_time()
        for pair in pairs:
            radloom.extract(*pair, settings)
        best = min(best, time.process_time() - start)
    return best


def theirs(peer: str, pairs: Pairs, spacing: int, rounds: int) -> tuple[float, list[dict[str, float]]]:
    """Its best seconds, and its features."""
    done = subprocess.run(
        [
            python_of(peer),
            Path(__file__).with_name("volume_peers.py"),
            peer.lower(),
            str(spacing),
            str(rounds),
        ],
        input="".join(f"{image}\t{mask}\n" for image, mask in pairs),
        env=os.environ | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1", "PYTHONPATH": ""},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    found = json.loads(done.stdout)
    return found["seconds"], found["features"]


def python_of(peer: str) -> str:
    if not (path := os.environ.get(f"{peer.upper()}_PYTHON")):
        raise NotADirectoryError(f"{peer.upper()}_PYTHON is not set")
    return os.path.abspath(path)


def best_of(*timings: Callable[[], float]) -> list[float]:
    """Each one's least seconds. They take turns, so that a noisy moment costs them alike."""
    return np.min([[timing() for timing in timings] for _ in range(TURNS)], axis=0).tolist()


def warm(name: str, pairs: Pairs, spacing: int, rounds: int) -> Iterator[Row]:
    seconds = best_of(
        *(partial(ours, pairs, spacing, features, rounds) for features in (ALL, OF_PICTOLOGICS)),
        *(lambda peer=peer: theirs(peer, pairs, spacing, rounds)[0] for peer in PEERS),
    )
    every, fewer, *others = (each / len(pairs) for each in seconds)
    name = f"{name} at {spacing} mm"
    for (peer, target), other in zip(PEERS.items(), others, strict=True):
        yield at_least(f"{name}, all 169 features, against {peer}", every, other, target)
    yield at_least(f"{name}, on Pictologics' features", fewer, others[-1], 1)


def whole_command(nodules: Path, pairs: Pairs) -> Iterator[Row]:
    """Start-up included. Both compiled tools have filled their caches by now."""

    def spent(start: Callable[[], object]) -> float:
        before = children_seconds()
        start()
        return children_seconds() - before

    options = ("--cores=1", "--set", f"features={json.dumps(ALL)}", "--set=preprocess.spacing_mm=1")
    own, *others = best_of(
        partial(spent, lambda: command("radloom", "features", nodules, "--out", scratch(), *options)),
        *(partial(spent, partial(theirs, peer, pairs, 1, 1)) for peer in PEERS),
    )
    for peer, other in zip(PEERS, others, strict=True):
        yield at_least(f"`radloom features` on lung-nodules, against a {peer} script", own, other, 1, "s")


def write_ct(folder: str, slices: str, radius: str) -> None:
    """A noisy CT of 512 x 512 pixels, and a ball of that many millimetres."""
    shape, spacing = (512, 512, int(slices)), (0.75, 0.75, 1.25)
    x, y, z = (
        np.square((axis - axis.mean()) * step, dtype="f4")
        for axis, step in zip(np.ogrid[tuple(map(slice, shape))], spacing, strict=True)
    )
    mask = x + y + z <= float(radius) ** 2
    values = np.random.default_rng(0).integers(-60, 60, shape, np.int16) + np.int16(80) * mask
    for name, array in (("ct.nii", values), ("ct_mask.nii.gz", mask.view(np.uint8))):
        nibabel.save(nibabel.Nifti1Image(array, np.diag([*spacing, 1])), Path(folder, name))
    Path(folder, "samples.csv").write_text("image,mask\nct.nii,ct_mask.nii.gz\n")


def memory(what: str, slices: int, radius: float, megabytes: int, stored: int | None) -> Iterator[Row]:
    # In a process of its own, since a child's peak memory starts from its parent's.
    command("python", "-m", "benchmarks.volumes", folder := scratch(), slices, radius)
    cost = command("radloom", "features", folder, "--out", out := scratch(), "--cores=1")
    yield Row(
        f"{what}: peak memory",
        f"{cost.megabytes:,.0f} MB, in {cost.seconds:.0f} s",
        f"{megabytes:,} MB",
        cost.megabytes < megabytes,
    )
    if stored:
        size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6
        yield Row(f"{what}: the results folder", f"{size:.2f} MB", f"{stored} MB", size < stored)


def nodule_pairs() -> tuple[pd.DataFrame, Pairs]:
    sheet = pd.read_csv((nodules := public("lung-nodules")) / "samples.csv")
    return sheet, [
        (nodules / image, nodules / mask) for image, mask in zip(sheet["image"], sheet["mask"], strict=True)
    ]


def run() -> Iterator[Row]:
    yield from memory("A 512 x 512 x 300 CT with a 20 mm lesion", 300, 10, 600, 2)
    yield from memory("The same with a 2-litre organ", 300, 78.2, 2000, None)
    ct, (_, pairs) = public("ibsi-ct"), nodule_pairs()
    for spacing in (2, 1):
        yield from warm("ibsi-ct", [(ct / "image.nii.gz", ct / "mask.nii.gz")], spacing, 2)
    yield from warm("A lung nodule", pairs[::4], 1, 2)
    yield from whole_command(public("lung-nodules"), pairs)


if __name__ == "__main__":
    write_ct(*sys.argv[1:])
