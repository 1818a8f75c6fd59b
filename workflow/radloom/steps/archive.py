"""Edited and outdated outputs to history/."""

from radloom import messages
from radloom.results import cleaning, history
from radloom.results.folder import Results
from radloom.results.job import Job
from radloom.wording import some


def run(job: Job) -> None:
    plan, results = job.plan, Results(job.root)
    if job.wildcard == plan.archive_before:  # under --forceall, the other parts' jobs run too
        if edited := [name for name in plan.edited if (job.root / name).exists()]:
            folder = history.keep_edited(results, edited).relative_to(results.root)
            messages.tell(f"Changed since radloom wrote them, and moved to {folder}: {some(edited)}.")
        if plan.outdated:
            cleaning.prune(job.root, plan)
        if earlier := history.retire(results, plan.outdated):
            messages.tell(f"The earlier study is now in {earlier.relative_to(results.root)}.")
    job.output("done").touch()
