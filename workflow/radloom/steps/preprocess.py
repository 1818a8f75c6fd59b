"""Images to cached arrays, for one shard."""

from functools import partial

from radloom import typed_json
from radloom.cache.measuring import store_array
from radloom.cache.shards import Task
from radloom.parallel import parallel_map
from radloom.results.job import Job


def run(job: Job) -> None:
    tasks = typed_json.read(job.input("tasks"), list[Task])
    todo = [task for task in tasks if task.lacks_array(lambda name: (job.root / name).exists())]
    for _ in parallel_map(partial(store_array, job.root, job.plan.source, job.settings), todo, job.threads):
        job.tick()
    job.output("arrays").touch()
