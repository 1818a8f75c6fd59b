import re

from radloom.cache.tile_files import index_path
from radloom.cohort.parts import are_named
from radloom.learning.learners import LEARNERS

CONDA = "../../envs/radloom.yaml"

TABLE = {
    "samples": path("samples.csv"),
    "table": path("features.parquet"),
    "table_findings": path(".radloom/table.json"),
    **({"parts": path("parts.csv")} if are_named(plan.parts) else {}),
}
FOLDS = {"folds": path("folds.csv"), "split_findings": path(".radloom/split.json")}
OUTCOMES = path(".radloom/outcomes/{classifier}.npz")
TILES = path(index_path("{shard}", plan.tiles_key))
PERTURBED = path(index_path("{shard}", plan.perturbed_key, "perturbed"))
STABILITY = {"stability": path("metrics/stability.csv")} if plan.perturbed_key else {}
MARKS = path(".radloom/marks.json")
PICTURES = (
    {"tiles": [path(index_path(shard, plan.tiles_key)) for shard in plan.shards], "marks": MARKS}
    if plan.finds
    else {}
)


def pictures(wildcards):
    return PICTURES if LEARNERS[wildcards.classifier].finds else {}


def members(wildcards):
    """An ensemble averages what its members have already said."""
    return expand(OUTCOMES, classifier=LEARNERS[wildcards.classifier].members)


# By name, and only where there is no file of the user's, which Snakemake would delete.
TABLES = "left_out patients classes sites copies feature_values tables_compared selected majority".split()
TABLES += "hits froc tables/network images gain covariates operating_point calibration decision_curve".split()
SWEEPS = [f"{name}_{learner.sweep.parameter}" for name, learner in LEARNERS.items() if learner.sweep]
TABLES += [*LEARNERS, *(f"tables/{name}" for name in (*SWEEPS, *session.settings.evaluation.tables))]
FIGURES = """comparison roc precision_recall calibration confusion importance top_features gabor_effects gabor_scores
    decision_curve flow sizes parts stability froc preprocessing wavelets filter_bank
    responses_1 responses_2 responses_3 responses_4""".split()
NAMES = [
    "findings.csv",
    *(f"metrics/{name}.csv" for name in TABLES),
    *(f"figures/{name}.svg" for name in FIGURES),
]
OPTIONAL = "|".join(re.escape(name) for name in NAMES if not session.results.is_users(name))


def writer_of(wildcards):
    """An output of the rule that writes this file along the way."""
    if wildcards.optional.startswith("figures/"):
        return path("report.html")
    return path("folds.csv" if wildcards.optional == "metrics/left_out.csv" else "metrics/summary.csv")
