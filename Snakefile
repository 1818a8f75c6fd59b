from radloom.locations import CONFIG
from radloom.planning.resources import Demands
from radloom.planning.session import Session


configfile: CONFIG


# The session looks at the images, which stay out of the graph. It gives each job a stamp, which is newer
# than the job's outputs exactly when its cohort, settings or code have changed. See docs/architecture.md.
session = Session(config, workflow)
plan, path, stamp = session.plan, session.path, session.stamp
demands = Demands(plan, session.settings.evaluation)


include: "workflow/rules/common.smk"


rule all:
    input:
        path("provenance.json" if "record" in plan.keys else "features.parquet"),
    localrule: True


include: "workflow/rules/history.smk"
include: "workflow/rules/images.smk" if plan.shards else "workflow/rules/table.smk"


if "split" in plan.keys:

    include: "workflow/rules/evaluation.smk"
    include: "workflow/rules/report.smk"


if "record" in plan.keys:

    include: "workflow/rules/provenance.smk"
