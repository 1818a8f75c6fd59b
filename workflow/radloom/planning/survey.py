"""Works out what a run would do. It changes nothing, so it is also the dry run."""

import json
import os
import shlex
import sys
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from radloom.base import Record
from radloom.cohort import demo
from radloom.cohort.discover import discover
from radloom.errors import RadloomError
from radloom.evaluation.feature_sets import configurations
from radloom.features.extractor import Extractor
from radloom.planning import shards
from radloom.settings import Settings
from radloom.store import artifacts, atomic
from radloom.store.hashes import FileMemory
from radloom.store.keys import code_digest, digest, file_sha256
from radloom.store.plan import COHORT, COMMAND, PLAN, Plan, shard_table
from radloom.store.results import PROVENANCE, STATE, STUDY_FILES, TABLE_FILES, Results


@dataclass
class Survey:
    plan: Plan
    previous: Plan | None
    memory: FileMemory
    rows: list[Record] = field(default_factory=list)
    shards: dict[str, list[Record]] = field(default_factory=dict)
    new: int = 0
    removed: int = 0
    due: list[str] = field(default_factory=list)  # receipts and shard tables that are absent or untrue
    edited: list[str] = field(default_factory=list)  # visible outputs that someone has changed
    spoilt: list[str] = field(default_factory=list)  # cached fits and examples that were altered
    keeps_study: bool = False  # making the same table again does not outdate the study built on it
    leftovers: list[str] = field(default_factory=list)

    def targets(self) -> list[str]:
        """Intermediate files are listed too, or Snakemake would not rebuild them."""
        receipts = self.plan.receipts()
        return [*map(shard_table, self.plan.shards), *(receipts[:1] if self.keeps_study else receipts)]

    def counts(self) -> str:
        return f"{self.new:,} new, {self.plan.images - self.new:,} cached, {self.removed:,} removed"


def survey(settings: Settings, results: Results, scratch: Path, conda: Path | None = None) -> Survey:
    """`scratch` is where the demo cohort may be written."""
    results.check_free([*TABLE_FILES, PROVENANCE, *(STUDY_FILES if settings.mode != "features" else ())])
    previous = Plan.read(results.root) if (results.root / PLAN).exists() else None
    command = os.environ.get(COMMAND) or shlex.join(["snakemake", *sys.argv[1:]])
    plan = Plan(settings.mode, settings.model_dump(mode="json"), command, source="", table_key="")
    plan.engine = {name: metadata.version(name) for name in ("radloom", "snakemake")}
    found = Survey(plan, previous, FileMemory(results.state / "hashes.json"))
    if settings.mode == "evaluate":
        _survey_table(found, settings, conda)
    else:
        _survey_images(found, settings, results, scratch, conda)
    if settings.mode != "features":
        _name_study(plan, settings, conda)
    elif previous and previous.study_key and previous.table_key == plan.table_key:
        found.keeps_study = (results.root / previous.receipt("record")).exists()
    _check_outputs(found, results)
    return found


def _survey_table(found: Survey, settings: Settings, conda: Path | None) -> None:
    if not Path(settings.input).is_file():
        raise RadloomError(
            f"{settings.input} is not a CSV, Excel or Parquet file. For images, use `radloom run`."
        )
    found.plan.source = path = os.path.abspath(settings.input)
    cohort = settings.model_dump(mode="json", include={"classes", "positive", "patient", "columns"})
    found.plan.table_key = digest(
        found.memory.look_up([path])[path].sha256, cohort, code_digest("table", conda)
    )


def _survey_images(
    found: Survey, settings: Settings, results: Results, scratch: Path, conda: Path | None
) -> None:
    plan, source, labelled = found.plan, Path(settings.input), settings.mode != "features"
    if settings.input == "demo":
        folder = scratch / f"demo-{file_sha256(demo.__file__)[:8]}"
        source = folder if (folder / "samples.csv").exists() else demo.write_demo(folder)
    files: dict[str, Record] = {}
    cohort = discover(
        source, settings, labelled, results.root, lambda seen: shards.look_up(seen, found.memory, files)
    )
    if settings.input != "demo":
        results.check_apart(
            map(os.path.realpath, {os.path.dirname(file["path"]) + "/x" for file in files.values()})
        )
    extractor = Extractor(settings.features, cohort.masked)
    if labelled:
        configurations(settings.evaluation, list(extractor.columns))  # a wrong pattern fails now

    found.rows = shards.address(cohort, files, settings, extractor, conda)
    found.shards = shards.bucket(found.rows, files)
    plan.source, plan.masked, plan.classes = os.path.abspath(cohort.root), cohort.masked, cohort.classes
    plan.images, plan.columns = len(found.rows), len(extractor.columns)
    plan.notes = [demo.NOTE] * (settings.input == "demo") + cohort.notes
    plan.table_key = digest(found.rows, settings.on_bad_image, settings.copies, code_digest("table", conda))

    stored = artifacts.listing(results.root) - results.damaged().keys()
    found.leftovers = [name for name in stored if name.endswith("unfinished")]
    unfinished = set()
    for name, entries in found.shards.items():
        lacking = {entry["array_key"]: shards.lacks(entry, stored) for entry in entries}
        todo = {key for key, parts in lacking.items() if any(parts)}
        sizes = [entry["bytes"] / 1e6 for entry in entries]
        plan.shards[name] = {
            "images": len(entries),
            "todo": len(todo),
            "mb": sum(sizes),
            "largest_mb": max(sizes),
        }
        unfinished |= todo
        if todo or not atomic.holds_arrays(results.root / shard_table(name)):
            receipt = plan.receipt("preprocess", name)
            if any(array for array, _ in lacking.values()) or not (results.root / receipt).exists():
                found.due.append(receipt)
            found.due.append(shard_table(name))
    found.new = sum(row["array_key"] in unfinished for row in found.rows)
    if found.previous and found.previous.shards and found.previous.table_key != plan.table_key:
        before = {row["image_id"] for row in json.loads((results.root / COHORT).read_bytes())}
        found.removed = len(before - {row["image_id"] for row in found.rows})


def _name_study(plan: Plan, settings: Settings, conda: Path | None) -> None:
    evaluation = settings.evaluation
    shared = [plan.table_key, plan.classes, evaluation.for_splitting(), code_digest("study", conda)]
    jobs = evaluation.jobs()
    if plan.shards:
        jobs["metadata"] = []
    for name, sets in jobs.items():
        plan.classifiers[name] = digest(
            shared, evaluation.for_fitting(name), [item.model_dump() for item in sets]
        )
    plan.study_key = digest(shared, plan.settings["evaluation"], plan.settings["report"])


def _check_outputs(found: Survey, results: Results) -> None:
    """A step is due unless its receipt's files are all as it left them."""
    vouched, root = found.plan.vouched(results.root), results.root
    owned = [name for name in results.owned() if name in TABLE_FILES or not found.keeps_study]
    names = {str(root / name): name for files in (owned, *vouched.values()) for name in files}
    actual = {names[path]: facts.sha256 for path, facts in found.memory.look_up(names).items()}
    found.edited = [name for name in owned if name in actual and not results.wrote(name, actual[name])]
    table, *study, record = found.plan.receipts()
    for receipt in (table, *([] if found.keeps_study else [*study, record])):
        wrong = [name for name, sha256 in vouched.get(receipt, {}).items() if actual.get(name) != sha256]
        found.spoilt += [name for name in wrong if name.startswith(STATE)]
        # These two list the hashes of what comes before them.
        if wrong or receipt not in vouched or (found.due and receipt in (table, record)):
            found.due.append(receipt)
