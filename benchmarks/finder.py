"""Plain studies without the finder, with it, and with a network too, if that extra is installed."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.accuracy import interval
from benchmarks.measuring import Row, command, public, scratch
from radloom.learning.learners import CLASSIFIERS, needs_tiles

WITHOUT = f"evaluation.classifiers=[{', '.join(name for name in CLASSIFIERS if not needs_tiles(name))}]"
VARIANTS = {
    "without the finder": [WITHOUT],
    "default": [],
    "network": ["features.network=facebook/dinov2-small"],
}
MINUTES, MEGABYTES = {"default": 4, "network": 8}, 4000  # for mini-MIAS
HITS_WITH_NETWORK, HITS_FROM_LABELS = 0.72, 0.75


class Cohort(NamedTuple):
    name: str
    settings: tuple[str, ...] = ()
    targets: tuple[float, float] | None = None  # without these, each variant should match the one before


COHORTS = (
    Cohort("all-mias", ("classes=[normal,malignant]",), (0.72, 0.85)),
    Cohort("cbis-masses", (), (0.65, 0.79)),
    Cohort("brain-253"),
    Cohort("lgg-flair"),
    Cohort("breast-ultrasound"),
)


def hits_in_boxes(results: Path) -> float:
    """lgg-flair's study has no marks. Boxes round its tumours are known for half of the patients."""
    boxes = pd.read_csv(public("lgg-flair").parents[1] / "reference/lgg-flair-boxes.csv")
    tops = pd.read_csv(results / "findings.csv").query("rank == 1")
    both = boxes.merge(tops, left_on="image", right_on="image_id", suffixes=("", "_found"))
    inside = (both.x_found - both.x).between(0, both.width) & (both.y_found - both.y).between(0, both.height)
    return float(inside.groupby(both.image).any().mean())


def study(cohort: Cohort) -> Iterator[Row]:
    before = None
    for (variant, settings), target in zip(
        VARIANTS.items(), (None, *(cohort.targets or (None, None))), strict=True
    ):
        what, out = f"{cohort.name}, {variant}", scratch()
        if variant == "network" and not find_spec("transformers"):
            yield Row(what, "not run: the extra `network` is not installed")
            continue
        assignments = [f"--set={text}" for text in (*cohort.settings, *settings)]
        cost = command("radloom", "run", public(cohort.name), "--out", out, *assignments)
        summary = pd.read_csv(out / "metrics/summary.csv", index_col="classifier")
        target, before = target or before, round(summary.loc["selected", "auc"], 3)
        yield Row(
            f"{what}: selected",
            interval(summary.loc["selected"]),
            str(target or ""),
            target and before >= target,
        )
        if "finder" in summary.index:
            yield Row(f"{what}: the finder alone", interval(summary.loc["finder"]))
        if (out / "metrics/hits.csv").exists():
            rate = pd.read_csv(out / "metrics/hits.csv")["hit_rate"][0]
            wanted = (f"{HITS_WITH_NETWORK:.0%}", rate >= HITS_WITH_NETWORK) if variant == "network" else ()
            yield Row(f"{what}: top finding in a mark", f"{rate:.1%}", *wanted)
        elif cohort.name == "lgg-flair" and "finder" in summary.index:
            rate = hits_in_boxes(out)
            yield Row(
                f"{what}: top finding in a box",
                f"{rate:.1%}",
                f"{HITS_FROM_LABELS:.0%}",
                rate >= HITS_FROM_LABELS,
            )
        minutes = MINUTES.get(variant) if cohort.name == "all-mias" else None
        wanted = (
            (f"{minutes} min, 4 GB", cost.seconds < 60 * minutes and cost.megabytes < MEGABYTES)
            if minutes
            else ()
        )
        yield Row(
            f"{what}: time; largest process", f"{cost.seconds:.0f} s; {cost.megabytes:,.0f} MB", *wanted
        )


def run() -> Iterator[Row]:
    for cohort in COHORTS:
        yield from study(cohort)
