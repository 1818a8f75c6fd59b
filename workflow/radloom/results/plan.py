"""What a run is to do. The planner writes it, and every job reads it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from radloom.cache import atomic
from radloom.cohort.parts import Part
from radloom.cohort.tally import Tally
from radloom.locations import STATE
from radloom.notes import Note

COMMAND = "RADLOOM_COMMAND"  # the variable in which the launcher passes on what was typed
PLAN = f"{STATE}/plan.json"


class ShardSize(NamedTuple):
    images: int
    todo: int
    megabytes: float
    largest_megabytes: float
    untiled: int = 0
    unperturbed: int = 0


@dataclass
class Plan:
    settings: str  # as JSON
    command: str
    engine: dict[str, str]  # the versions of radloom and Snakemake, which jobs may not see
    source: str = ""  # the folder that image paths start from, or the feature table
    source_sha256: str = ""  # of a feature table
    keys: dict[str, str] = field(default_factory=dict)  # by job, for those from the merged table on
    family_keys: dict[str, str] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)  # the hash of each source file behind those keys
    masked: bool = False
    finds: bool = False  # the finder runs, unless some images turn out to be volumes
    tiles_key: str = ""  # of the code and network behind the tiles. Empty if none are made
    network_sha256: str = ""
    perturbed_key: str = ""  # of the changes to the masks. Empty unless stability is measured
    columns: int = 0  # of each part
    parts: list[Part] = field(default_factory=lambda: [Part()])
    classes: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # the header that played each role in the sheet
    notes: list[Note] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)  # of images
    shards: dict[str, ShardSize] = field(default_factory=dict)
    edited: list[str] = field(default_factory=list)  # outputs that someone has changed
    outdated: list[str] = field(default_factory=list)  # outputs of other settings, code or images
    archive_before: str = ""  # the part of the workflow that waits for those to be moved away

    @classmethod
    def read(cls, root: Path) -> Plan:
        plan = cls(**(fields := json.loads((root / PLAN).read_bytes())))
        plan.notes = [Note(*note) for note in plan.notes]
        plan.parts = [Part(*part) for part in plan.parts]
        plan.tally = Tally(**fields["tally"])
        plan.shards = {name: ShardSize(*size) for name, size in plan.shards.items()}
        return plan

    def write(self, root: Path) -> None:
        atomic.write(root / PLAN, json.dumps(self, default=vars).encode())

    @property
    def classifiers(self) -> list[str]:
        return [job.removeprefix("evaluate.") for job in self.keys if job.startswith("evaluate.")]
