"""Plain studies without the finder, with it, and with a network too, if that extra is installed."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.accuracy import interval
from benchmarks.measuring import Cost, Row, command, public, scratch
from radloom.learning.learners import CLASSIFIERS, needs_tiles

WITHOUT = f"evaluation.classifiers=[{', '.join(name for name in CLASSIFIERS if not needs_tiles(name))}]"
NETWORK = "features.network=facebook/dinov2-small"
HITS_WITH_NETWORK, HITS_FROM_LABELS = 0.72, 0.75
MEGABYTES = 4000


class Cohort(NamedTuple):
    name: str
    settings: tuple[str, ...] = ()
    targets: tuple[float, float] | None = None  # without these, each variant should match the one before
    minutes: tuple[int, int] | None = None


COHORTS = (
    Cohort("all-mias", ("classes=[normal,malignant]",), (0.72, 0.85), (4, 8)),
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


def study(cohort: Cohort, out: Path, *settings: str) -> tuple[Cost, pd.DataFrame]:
    assignments = [f"--set={text}" for text in (*cohort.settings, *settings)]
    cost = command("radloom", "run", public(cohort.name), "--out", out, *assignments)
    return cost, pd.read_csv(out / "metrics/summary.csv", index_col="classifier")


def auc(summary: pd.DataFrame) -> float:
    return round(summary.loc["selected", "auc"], 3)


def of_scores(what: str, summary: pd.DataFrame, target: float) -> Row:
    alone = f"; the finder alone {summary.loc['finder', 'auc']:.3f}" if "finder" in summary.index else ""
    return Row(
        f"{what}: selected", interval(summary.loc["selected"]) + alone, str(target), auc(summary) >= target
    )


def of_hits(what: str, out: Path, target: float | None) -> Iterator[Row]:
    if (out / "metrics/hits.csv").exists():
        rate = pd.read_csv(out / "metrics/hits.csv")["hit_rate"][0]
    elif what.startswith("lgg-flair"):
        rate, target = hits_in_boxes(out), HITS_FROM_LABELS
    else:
        return
    yield Row(
        f"{what}: the top finding hits", f"{rate:.1%}", *((f"{target:.0%}", rate >= target) if target else ())
    )


def of_cost(what: str, cost: Cost, minutes: int | None) -> Row:
    wanted = (
        (f"{minutes} min, 4 GB", cost.seconds < 60 * minutes and cost.megabytes < MEGABYTES)
        if minutes
        else ()
    )
    return Row(f"{what}: time; largest process", f"{cost.seconds:.0f} s; {cost.megabytes:,.0f} MB", *wanted)


def compare(cohort: Cohort) -> Iterator[Row]:
    """The studies share a folder, and so their fits, unless they are timed."""
    name, out, minutes = cohort.name, scratch(), cohort.minutes or (None, None)
    cost, default = study(cohort, out)
    hits = list(of_hits(name, out, None))
    without = study(cohort, out, WITHOUT)[1]
    targets = cohort.targets or (auc(without), auc(default))
    yield Row(f"{name}, without the finder: selected", interval(without.loc["selected"]))
    yield from (of_scores(name, default, targets[0]), *hits, of_cost(name, cost, minutes[0]))
    if not find_spec("transformers"):
        yield Row(f"{name}, with the network", "not run: the extra `network` is not installed")
        return
    name, out = f"{name}, with the network", scratch() if cohort.minutes else out
    cost, network = study(cohort, out, NETWORK)
    yield from (of_scores(name, network, targets[1]), *of_hits(name, out, HITS_WITH_NETWORK))
    if cohort.minutes:
        yield of_cost(name, cost, minutes[1])


def run() -> Iterator[Row]:
    for cohort in COHORTS:
        yield from compare(cohort)
