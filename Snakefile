from pathlib import Path

from radloom.planning import resources
from radloom.planning.session import Session
from radloom.store.plan import RECEIPTS, shard_table


configfile: Path(workflow.basedir, "config.yaml")


# Images stay out of the DAG. The session plans them into shards, and names each step's receipt after
# everything that goes into it, so that a job is due exactly when its receipt does not exist.
# Dates therefore mean nothing, and every input is `ancient`.
deployment = {method.name for method in workflow.deployment_settings.deployment_method}
session = Session(config, workflow.is_main_process, uses_conda="CONDA" in deployment)
plan, STEP = session.plan, session.step


workdir: session.results.root


onstart:
    session.start()


onsuccess:
    session.finish()


rule all:
    input:
        session.targets,
    localrule: True


include: "workflow/rules/table.smk" if plan.mode == "evaluate" else "workflow/rules/images.smk"


if plan.study_key:

    include: "workflow/rules/evaluation.smk"
    include: "workflow/rules/report.smk"


include: "workflow/rules/provenance.smk"
