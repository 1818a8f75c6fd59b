"""The run, and the hash of every output, to provenance.json."""

import json

from radloom import typed_json
from radloom.cache.paths import FORMAT_VERSION
from radloom.locations import STATE
from radloom.results.job import Job
from radloom.results.receipts import Receipt
from radloom.study.findings import SplitFindings, TableFindings
from radloom.study.run import describe_run


def run(job: Job) -> None:
    table = typed_json.read(job.input("table_findings"), TableFindings)
    notes = job.plan.notes + table.notes
    for path in job.inputs["split_findings"]:
        notes += typed_json.read(path, SplitFindings).notes
    # The receipts also list the tables and figures that only some studies have.
    receipts = [Receipt.read(job.root, name, key) for name, key in job.plan.keys.items() if name != job.step]
    outputs = sorted(item for receipt in receipts if receipt for item in receipt.files.items())
    provenance = {
        "format_version": FORMAT_VERSION,
        **vars(describe_run(job)),
        "seeds": {"evaluation": json.loads(job.plan.settings)["evaluation"]["seed"]},
        "classes": job.plan.classes or table.classes,
        "notes": [note.text for note in notes],
        "outputs": {name: sha256 for name, sha256 in outputs if not name.startswith(STATE)},
    }
    job.write(job.output("provenance"), json.dumps(provenance, indent=2).encode())
