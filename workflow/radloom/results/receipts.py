"""What a job made under one key: a receipt that lists its files, and a spare copy of each.

Snakemake deletes a job's outputs before it starts the job, and starts it whenever a job before it ran.
With the spares, a job whose key and inputs are as before only puts its files back.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from radloom.cache import atomic
from radloom.locations import STATE

RECEIPTS, SPARES = f"{STATE}/receipts", f"{STATE}/spares"


@dataclass
class Receipt:
    job: str
    key: str
    inputs: str = ""  # a digest of their content
    files: dict[str, str] = field(default_factory=dict)  # with their hashes
    cached: list[str] = field(default_factory=list)  # that it drew on, and `clean` must keep

    @classmethod
    def read(cls, root: Path, job: str, key: str) -> Receipt | None:
        try:
            return cls(**json.loads((root / RECEIPTS / f"{job}.{key}.json").read_bytes()))
        except FileNotFoundError, NotADirectoryError, ValueError, TypeError:
            return None

    def write(self, root: Path) -> None:
        atomic.write(root / RECEIPTS / f"{self.job}.{self.key}.json", json.dumps(vars(self)).encode())

    def spare(self, root: Path, name: str) -> Path:
        return root / SPARES / f"{self.job}.{self.key}" / name
