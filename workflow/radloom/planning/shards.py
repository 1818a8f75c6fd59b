"""Buckets the scans into jobs, and sees which of their files are still to be made."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import is_zipfile

from radloom.cache.keys import SHARED_DIGITS
from radloom.cache.paths import SHARDS
from radloom.cache.shards import AddressedCases, Task
from radloom.cache.tile_files import index_path
from radloom.digests import digest
from radloom.results.plan import Plan, ShardSize

SHARD_IMAGES = 2000
SHARD_BYTES = 4 * 10**9


@dataclass
class Shard:
    name: str
    tasks: list[Task]
    size: ShardSize
    todo: set[str]  # the array keys of the tasks that lack a file
    lacks_arrays: bool
    lacks_table: bool
    lacks_tiles: bool
    lacks_perturbed: bool


def bucket(
    cases: AddressedCases, sizes: Mapping[str, int], stored: set[str], root: Path, plan: Plan
) -> list[Shard]:
    """By leading bits of a key, so that one new image changes one shard. Identical files share a task."""
    tasks = {
        address.array_key: Task(case.scan(address.part.scan), address, [])
        for case, addresses in cases
        for address in addresses
    }
    size_of = {
        key: sum(sizes[name] for name in task.scan.files_of(task.scan.files[0]))
        for key, task in tasks.items()
    }
    bits = int(max(len(tasks) / SHARD_IMAGES, sum(size_of.values()) / SHARD_BYTES)).bit_length()
    buckets = defaultdict(list)
    first_keys: dict[tuple[str, ...], str] = {}  # the parts of a scan stay together, to be read once
    for key in sorted(tasks):
        first = first_keys.setdefault(tuple(tasks[key].address.hashes), key)
        buckets[int(first[:8], 16) >> (32 - bits)].append(tasks[key])

    exists = stored.__contains__
    unmeasured = {key[:SHARED_DIGITS]: task for key, task in tasks.items() if task.lacks_features(exists)}
    for name in stored if unmeasured else ():
        if name.endswith(".parquet") and (task := unmeasured.get(name.rpartition("/")[2][:SHARED_DIGITS])):
            task.earlier.append(Path(name).stem[SHARED_DIGITS:])

    shards = []
    for part in buckets.values():
        name, keys = (
            digest([(task.address.features_key, task.address.sketch_key) for task in part]),
            [task.address.array_key for task in part],
        )
        unprepared = {task.address.array_key for task in part if task.lacks_array(exists)}
        todo = unprepared | {key for key in keys if key[:SHARED_DIGITS] in unmeasured}
        untiled = [task for task in part if _lacks_tiles(task, stored, plan)]
        unperturbed = sum(_lacks_perturbed(task, stored, plan) for task in part)
        megabytes = [size_of[key] / 1e6 for key in keys]
        size = ShardSize(len(part), len(todo), sum(megabytes), max(megabytes), len(untiled), unperturbed)
        lacks_table = bool(todo) or not is_zipfile(root / SHARDS / f"{name}.npz")
        indexed = not plan.tiles_key or (root / index_path(name, plan.tiles_key)).exists()
        lacks_tiles = bool(untiled) or not indexed
        listed = not plan.perturbed_key or (root / index_path(name, plan.perturbed_key, "perturbed")).exists()
        lacks_perturbed = bool(unperturbed) or not listed
        shards.append(
            Shard(name, part, size, todo, bool(unprepared), lacks_table, lacks_tiles, lacks_perturbed)
        )
    return shards


def _lacks_perturbed(task: Task, stored: set[str], plan: Plan) -> bool:
    return bool(plan.perturbed_key) and stored.isdisjoint(
        [task.address.perturbed_path(plan.perturbed_key), *task.refusals()]
    )


def _lacks_tiles(task: Task, stored: set[str], plan: Plan) -> bool:
    if not plan.tiles_key or task.is_bad(stored.__contains__):
        return False
    return not stored.issuperset(task.tile_files(plan.tiles_key, bool(plan.network_sha256)))
