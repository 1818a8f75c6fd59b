"""`radloom run`, `features` and `evaluate`."""

import os
import shlex
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from radloom.base import Record
from radloom.errors import RadloomError
from radloom.launch.engine import run_snakemake
from radloom.launch.terminal import console, print_outcome
from radloom.settings import Settings, load, read_assignment, read_file
from radloom.store.plan import COMMAND, PLAN, Plan
from radloom.store.results import Results

# With these, Snakemake only describes the workflow.
INSPECTING = {"-n", "--dry-run", "--dryrun", "--rulegraph", "--dag", "--filegraph", "--summary", "--lint"}


def gather(config: Path | None, assignments: list[str], flags: Record) -> Settings:
    given = {key: value for key, value in flags.items() if value is not None}
    layers = [read_file(config) if config else {}, *map(read_assignment, assignments), given]
    if not any("input" in layer for layer in layers):
        raise RadloomError("Give an INPUT: a folder of images, a sheet or table, or `demo`.")
    return load(*layers)


def launch(
    settings: Settings, cores: int | None, dry_run: bool, profile: str | None, extra: list[str]
) -> None:
    results = Results(Path(settings.output))
    results.check_input(settings.sources().values())
    if dry_run:
        return _rehearse(settings, results)
    if profile == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
        raise RadloomError("--profile slurm needs its extra. Install radloom as `radloom[slurm]`.")
    os.environ[COMMAND] = shlex.join(["radloom", *sys.argv[1:]])
    ran = run_snakemake(settings, cores, profile, extra)
    if not ran:
        console.print("Nothing changed, so no job ran.")
    # Arguments for Snakemake, such as --rulegraph or --until, may have left the work undone.
    receipts = Plan.read(results.root).receipts() if (results.root / PLAN).exists() else []
    study = settings.mode != "features"
    finished = receipts and all(
        (results.root / name).exists() for name in (receipts if study else receipts[:1])
    )
    if finished and not INSPECTING.intersection(extra):
        print_outcome(results.root, settings.output, study)
    return None


def _rehearse(settings: Settings, results: Results) -> None:
    from radloom.planning.survey import survey

    with tempfile.TemporaryDirectory() as scratch:
        found = survey(settings, results, Path(scratch))
    notes = found.plan.notes
    if settings.mode == "evaluate":  # a real run reads the table in a job
        from radloom.cohort.table import read_table

        notes = read_table(Path(settings.input), settings, labelled=True)[0].notes
    for note in notes:
        console.print(note)
    if found.rows:
        console.print(f"Images: {found.counts()}.")
    steps = (
        Path(name).name.rsplit(".", 2)[0].replace(".", " ") if name.endswith(".json") else "extract"
        for name in found.due
    )
    listed = ", ".join(dict.fromkeys(steps))
    console.print(f"Dry run. Would run: {listed}." if listed else "Dry run. No job would run.")
