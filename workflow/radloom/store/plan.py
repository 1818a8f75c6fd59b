"""What a run is to do. The planner writes it once, and every job reads it."""

import contextlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from radloom.base import Record
from radloom.store import atomic
from radloom.store.results import STATE

COMMAND = "RADLOOM_COMMAND"  # the variable in which the launcher passes on what was typed
PLAN = f"{STATE}/plan.json"
COHORT = f"{STATE}/cohort.json"
SHARDS, RECEIPTS, PROGRESS, FITS, EXAMPLES = (
    f"{STATE}/{name}" for name in ("shards", "receipts", "progress", "fits", "examples")
)


@dataclass
class Plan:
    mode: str
    settings: Record
    command: str
    source: str  # the folder that image paths start from, or the feature table
    table_key: str
    study_key: str = ""  # empty when the run stops at the table
    engine: dict[str, str] = field(default_factory=dict)  # Snakemake's version, which jobs may not see
    masked: bool = False
    images: int = 0
    columns: int = 0
    classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shards: dict[str, Record] = field(default_factory=dict)  # by digest: `images`, `todo`, `mb`, `largest_mb`
    classifiers: dict[str, str] = field(default_factory=dict)  # each one's key

    @classmethod
    def read(cls, root: Path) -> "Plan":
        return cls(**json.loads((root / PLAN).read_bytes()))

    def write(self, root: Path) -> None:
        atomic.write_json(root / PLAN, asdict(self))

    @property
    def table_step(self) -> str:
        return "ingest" if self.mode == "evaluate" else "merge"

    def receipt(self, step: str, name: str = "") -> str:
        """A step's last act is its receipt: the files that it wrote, with their hashes."""
        key = self.table_key if step == self.table_step else self.study_key or self.table_key
        if step == "evaluate":
            return f"{RECEIPTS}/evaluate.{name}.{self.classifiers[name]}.json"
        return f"{RECEIPTS}/{step}.{name or key}.json"

    def fits(self) -> list[str]:
        return [self.receipt("evaluate", name) for name in self.classifiers]

    def receipts(self) -> list[str]:
        """Of the steps after the per-image ones, in order."""
        study = [self.receipt("split"), *self.fits(), *map(self.receipt, ("summarise", "model", "report"))]
        return [self.receipt(self.table_step), *(study if self.study_key else ()), self.receipt("record")]

    def findings(self, root: Path, step: str, name: str = "") -> Record:
        """What a finished step left in its receipt."""
        return dict(json.loads((root / self.receipt(step, name)).read_bytes()))

    def vouched(self, root: Path) -> dict[str, dict[str, str]]:
        """For each receipt that is there and whole, its files and their hashes."""
        found = {}
        for receipt in self.receipts():
            with contextlib.suppress(FileNotFoundError, ValueError):
                found[receipt] = json.loads((root / receipt).read_bytes())["files"]
        return found


def shard_plan(shard: str) -> str:
    return f"{SHARDS}/{shard}.json"


def shard_table(shard: str) -> str:
    return f"{SHARDS}/{shard}.npz"
