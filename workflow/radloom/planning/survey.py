"""Works out what a run would do. It changes nothing, so it is also the dry run."""

import os
import shlex
import sys
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from radloom.cache import code, paths
from radloom.cache.atomic import UNFINISHED
from radloom.cache.hashes import HashCache
from radloom.cache.keys import Recipe, perturbed_key
from radloom.cache.shards import AddressedCases, dump_cohort
from radloom.cohort import demo
from radloom.cohort.discover import discover
from radloom.cohort.groups import patients_are_certain
from radloom.cohort.identifiers import header_tags, is_current
from radloom.cohort.parts import are_named
from radloom.digests import file_sha256, sha256
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.learning.feature_sets import configurations
from radloom.learning.splits import check_cohort
from radloom.network.weights import find_weights
from radloom.planning.job_keys import job_keys
from radloom.planning.shards import Shard, bucket
from radloom.planning.volumes import holds_volumes
from radloom.results.folder import PARTS, PROVENANCE, STABILITY, STUDY_FILES, TABLE_FILES, Results
from radloom.results.plan import COMMAND, Plan
from radloom.results.receipts import Receipt
from radloom.settings import Settings
from radloom.spreadsheet import first_column


@dataclass
class Survey:
    plan: Plan
    hashes: HashCache
    cohort: bytes = b""  # the cases and their addresses, as the merge reads them
    shards: list[Shard] = field(default_factory=list)
    counts: str = ""
    due: list[str] = field(default_factory=list)  # jobs whose files are missing, altered or outdated
    outputs: list[str] = field(default_factory=list)  # that exist, whatever their state
    leftovers: list[str] = field(default_factory=list)  # cached files that are unfinished or damaged


def survey(settings: Settings, results: Results, scratch: Path, conda: Path | None = None) -> Survey:
    """`scratch` is where the demo cohort may be written."""
    results.check_free([*TABLE_FILES, PROVENANCE, *(STUDY_FILES if settings.mode != "features" else ())])
    command = os.environ.get(COMMAND) or shlex.join(["snakemake", *sys.argv[1:]])
    engine = {name: metadata.version(name) for name in ("radloom", "snakemake")}
    plan = Plan(settings.with_absolute_paths().model_dump_json(), command, engine)
    found = Survey(plan, HashCache(results.state / "hashes.json", header_tags, is_current))
    if settings.mode != "evaluate":
        _survey_images(found, settings, results, scratch, conda)
    elif settings.stability.wanted:
        raise RadloomError(
            "`stability` changes the masks of images, and a feature table has none. Drop those settings, "
            "or give the images and masks to `radloom run`."
        )
    elif Path(settings.input).is_file():
        plan.source = os.path.abspath(settings.input)
        plan.source_sha256 = found.hashes.look_up([plan.source])[plan.source].sha256
        plan.keys = job_keys(settings, plan.source_sha256, [], conda)
    else:
        raise RadloomError(
            f"{settings.input} is not a CSV, Excel or Parquet file. For images, use `radloom run`."
        )
    plan.code = code.files_read()
    _check_outputs(found, results, settings)
    return found


def _survey_images(
    found: Survey, settings: Settings, results: Results, scratch: Path, conda: Path | None
) -> None:
    plan, source, labelled = found.plan, Path(settings.input), settings.mode != "features"
    if settings.is_demo:
        folder = scratch / f"demo-{file_sha256(demo.__file__)[:8]}"
        source = folder if (folder / "samples.csv").exists() else demo.write_demo(folder)
    finds = settings.evaluation.finds and not settings.preprocess.channels
    cohort = discover(source, settings, labelled, results.root, found.hashes, finds)
    plan.parts = settings.parts(cohort.masked, cohort.scan_names)
    if are_named(plan.parts):
        results.check_free([PARTS])
    if settings.stability.wanted:
        results.check_free([STABILITY])
        if not cohort.masked:
            raise RadloomError(
                "`stability` changes the masks, but these images are measured without any. "
                "Give masks, or drop those settings."
            )
    if not cohort.masked and (settings.preprocess.resegment or settings.preprocess.outlier_sigma):
        raise RadloomError(
            "preprocess.resegment and preprocess.outlier_sigma choose values inside a mask, but these "
            "images have none. Give masks, or set a window with preprocess.intensity instead."
        )
    paths_of = {name: cohort.path_of(name) for scan in cohort.scans() for name in scan.all_files}
    mark_masks = [name for case in cohort.cases for name in case.mark_masks]
    paths_of |= {name: cohort.path_of(name) for name in mark_masks}
    facts = found.hashes.look_up(paths_of.values())
    files = {name: facts[path] for name, path in paths_of.items()}
    if not settings.is_demo:
        results.check_apart(os.path.realpath(folder) + "/x" for folder in set(map(os.path.dirname, facts)))
    hash_of = {name: file.sha256 for name, file in files.items()}
    if cohort.masked:
        settings = settings.for_masked(holds_volumes(cohort, settings, hash_of, scratch))
        plan.settings = settings.with_absolute_paths().model_dump_json()
    extractor = Extractor(settings.features, cohort.masked)
    plan.finds = labelled and settings.evaluation.finds and not cohort.masked
    if plan.finds and are_named(plan.parts):
        plan.finds = False
        cohort.note("findings", "The finder does not run, since it needs one picture per case.")
    if network := settings.network:
        plan.network_sha256 = find_weights(network.name).sha256(
            lambda path: found.hashes.look_up([path])[path].sha256
        )
    if labelled:
        columns = [part.column(name) for part in plan.parts for name in extractor.columns]
        configurations(settings.evaluation, columns, plan.finds)  # a wrong pattern fails now
        sites = {case.site for case in cohort.cases if not case.teaches}
        check_cohort(cohort.classes, sites, settings.evaluation)

    sketched = settings.copies == "similar" and not patients_are_certain(cohort.cases)
    recipe = Recipe(settings, extractor, cohort.masked, conda, sketched, plan.network_sha256)
    plan.tiles_key = recipe.tiles if plan.finds or settings.network else ""
    plan.perturbed_key = perturbed_key(settings, conda)
    cases: AddressedCases = [
        (case, [address for scan in case.scans for address in recipe.addresses(scan, hash_of)])
        for case in cohort.cases
    ]
    found.cohort = dump_cohort(cases)
    plan.source, plan.masked, plan.classes = cohort.absolute_root, cohort.masked, cohort.classes
    plan.notes = [demo.NOTE, *cohort.notes] if settings.is_demo else cohort.notes
    plan.roles, plan.tally = cohort.roles, cohort.tally
    plan.family_keys, plan.columns = recipe.families, len(extractor.columns)
    plan.keys = job_keys(
        settings,
        [sha256(found.cohort), settings.on_empty_mask, cohort.roles, [hash_of[name] for name in mark_masks]],
        cohort.classes,
        conda,
        [plan.notes, vars(plan.tally)],
        plan.tiles_key if plan.finds else "",
    )

    stored = paths.listing(results.root)
    found.leftovers = [*(name for name in stored if name.endswith(UNFINISHED)), *results.damaged()]
    sizes = {name: file.size for name, file in files.items()}
    found.shards = bucket(cases, sizes, stored.difference(found.leftovers), results.root, plan)
    plan.shards = {shard.name: shard.size for shard in found.shards}
    todo = {key for shard in found.shards for key in shard.todo}
    new = sum(len({each.part.scan for each in addresses if each.array_key in todo}) for _, addresses in cases)
    cached = sum(len(case.scans) for case in cohort.cases) - new
    gone = _earlier_ids(results, plan) - {case.image_id for case in cohort.cases}
    found.counts = f"Images: {new:,} new, {cached:,} cached, {len(gone):,} removed."


def _earlier_ids(results: Results, plan: Plan) -> set[str]:
    """Of the last run's images, unless that run had this cohort."""
    samples = results.root / "samples.csv"
    if Receipt.read(results.root, "merge", plan.keys["merge"]) or not samples.exists():
        return set()
    unedited = file_sha256(samples) in results.claimed_hashes("samples.csv")
    return set(first_column(samples.read_bytes())) if unedited else set()


def _check_outputs(found: Survey, results: Results, settings: Settings) -> None:
    """A job is due unless it has a receipt under its key, whose files are all as it left them."""
    plan, root, owned = found.plan, results.root, results.owned()
    receipts = {job: Receipt.read(root, job, key) for job, key in plan.keys.items()}
    if settings.mode == "features" and receipts["merge"] and {"report.html", PROVENANCE} <= set(owned):
        # Making the same table again does not outdate the study that was built on it.
        del plan.keys["record"], receipts["record"]
        owned = [name for name in owned if name in (*TABLE_FILES, PARTS, STABILITY)]
    expected = {
        name: sha256 for receipt in receipts.values() if receipt for name, sha256 in receipt.files.items()
    }
    names = {str(root / name): name for name in (*owned, *expected)}
    actual = {names[path]: facts.sha256 for path, facts in found.hashes.look_up(names).items()}
    plan.edited = [
        name for name in owned if name in actual and actual[name] not in results.claimed_hashes(name)
    ]
    found.outputs = list(actual)
    plan.outdated = [name for name in owned if name not in expected]
    unfinished = any(shard.lacks_table or shard.lacks_perturbed for shard in found.shards)
    for job, receipt in receipts.items():
        whole = receipt and all(actual.get(name) == sha256 for name, sha256 in receipt.files.items())
        if not whole or (job == "merge" and unfinished):
            found.due.append(job)
