"""Puts a table or figure in place that another job wrote along the way."""

from radloom.errors import RadloomError
from radloom.results.job import Job
from radloom.results.receipts import Receipt


def run(job: Job) -> None:
    for name, key in job.plan.keys.items():
        if (receipt := Receipt.read(job.root, name, key)) and job.wildcard in receipt.files:
            return job.publish(receipt, job.wildcard)
    raise RadloomError(f"This study has no {job.wildcard}. docs/outputs.md says when it is written.")
