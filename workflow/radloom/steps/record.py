"""Every receipt to provenance.json."""

import json
import platform
from datetime import datetime

from radloom.base import Record
from radloom.steps.job import Job
from radloom.store import keys
from radloom.store.artifacts import FORMAT_VERSION
from radloom.store.results import PROVENANCE, STATE


def describe_run(job: Job) -> Record:
    return {
        "format_version": FORMAT_VERSION,
        "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
        "command": job.plan.command,
        "seeds": {"evaluation": job.plan.settings["evaluation"]["seed"]},
        "versions": {"python": platform.python_version(), **keys.versions(*keys.RECIPES)} | job.plan.engine,
        "code": {kind: keys.source_digest(kind) for kind in keys.RECIPES},
        "settings": job.plan.settings,
    }


def run(job: Job) -> Record:
    outputs = {
        name: sha256 for files in job.plan.vouched(job.root).values() for name, sha256 in files.items()
    }
    table = job.findings(job.plan.table_step)
    provenance = describe_run(job) | {
        "classes": job.plan.classes or table.get("classes", []),
        "notes": job.plan.notes
        + table["notes"]
        + (job.findings("split")["notes"] if job.plan.study_key else []),
        "outputs": {name: outputs[name] for name in sorted(outputs) if not name.startswith(STATE)},
    }
    job.publish(PROVENANCE, json.dumps(provenance, indent=2).encode())
    return {}
