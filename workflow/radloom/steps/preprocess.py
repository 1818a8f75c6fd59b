"""Images to cached arrays, for one shard."""

import contextlib
import sys
from functools import partial

from radloom import typed_json
from radloom.cache.measuring import store_arrays
from radloom.cache.shards import Task, by_scan
from radloom.parallel import parallel_map
from radloom.results.job import Job

LARGEST_REUSED = 31 << 20  # bytes: just under glibc's limit


def run(job: Job) -> None:
    tasks = typed_json.read(job.input("tasks"), list[Task])
    todo = [task for task in tasks if task.lacks_array(lambda name: (job.root / name).exists())]
    if any(name.endswith((".nii", ".nii.gz")) for task in todo for name in task.scan.names):
        _import_nibabel()
    _reuse_freed_memory()
    store = partial(store_arrays, job.root, job.plan.source, job.settings)
    for parts in parallel_map(store, by_scan(todo), job.threads):
        job.tick(parts)
    job.output("arrays").touch()


def _reuse_freed_memory() -> None:
    """glibc asks the system for every large array anew, until it has seen a larger one freed.

    For images of a megapixel, those fresh pages cost a third of this step.
    """
    bytes(LARGEST_REUSED)


def _import_nibabel() -> None:
    """Without pydicom, which takes most of its start-up and serves only header extensions that go unread."""
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        with contextlib.suppress(ImportError):  # the reader names what is missing
            import nibabel  # noqa: F401
        del sys.modules["pydicom"]
