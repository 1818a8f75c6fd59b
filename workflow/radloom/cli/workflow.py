"""`radloom run`, `features` and `evaluate`."""

import shlex
import sys
import tempfile
from pathlib import Path

from radloom.cli.terminal import print_outcome
from radloom.errors import RadloomError
from radloom.launch.engine import run_snakemake
from radloom.launch.progress import console
from radloom.results.folder import Results
from radloom.results.plan import PLAN, Plan
from radloom.results.receipts import Receipt
from radloom.settings import Layer, Settings, load, read_assignment, read_file

# With these, Snakemake only describes the workflow.
INSPECTING = {"-n", "--dry-run", "--dryrun", "--rulegraph", "--dag", "--filegraph", "--summary", "--lint"}


def gather(config: Path | None, assignments: list[str], flags: Layer) -> Settings:
    given = {key: value for key, value in flags.items() if value is not None}
    layers = [read_file(config) if config else {}, *map(read_assignment, assignments), given]
    if not any("input" in layer for layer in layers):
        raise RadloomError("Give an INPUT: a folder of images, a sheet or table, or `demo`.")
    return load(*layers)


def launch(settings: Settings, cores: int | None, profile: str | None, extra: list[str]) -> None:
    if not run_snakemake(settings, shlex.join(["radloom", *sys.argv[1:]]), cores, profile, extra):
        console.print("Nothing changed, so no job ran.")
    # Arguments for Snakemake, such as --rulegraph or --until, may have left the work undone.
    root = Path(settings.output)
    if (root / PLAN).exists() and not INSPECTING.intersection(extra):
        plan = Plan.read(root)
        if all(Receipt.read(root, job, key) for job, key in plan.keys.items()):
            print_outcome(root, plan)


def rehearse(settings: Settings) -> None:
    from radloom.planning.survey import survey

    results = Results(Path(settings.output))
    results.check_input(settings.sources())
    with tempfile.TemporaryDirectory() as scratch:
        found = survey(settings, results, Path(scratch))
    notes = found.plan.notes
    if settings.mode == "evaluate":  # a real run reads the table in a job
        from radloom.cohort.table import read_table

        notes = read_table(Path(settings.input), settings, labelled=True)[0].notes
    for text in filter(None, (*(note.text for note in notes), found.counts)):
        console.print(text)
    steps = ["preprocess"] if any(shard.lacks_arrays for shard in found.shards) else []
    steps += ["tile"] if any(shard.lacks_tiles for shard in found.shards) else []
    steps += ["extract"] if any(shard.lacks_table for shard in found.shards) else []
    steps += ["perturb"] if any(shard.lacks_perturbed for shard in found.shards) else []
    steps += [job.replace(".", " ") for job in found.due]
    console.print(f"Dry run. Would run: {', '.join(steps)}." if steps else "Dry run. No job would run.")
