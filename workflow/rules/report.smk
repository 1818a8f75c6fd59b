
rule model:
    input:
        **TABLE,
        **FOLDS,
        score_findings=path(".radloom/scores.json"),
        stamp=stamp("model"),
    output:
        about=path("model/model.json"),
        pipelines=path("model/pipelines.skops"),
        training=path("model/training.npz"),
        importance=path("metrics/importance.csv"),
        model_findings=path(".radloom/model.json"),
    log:
        path("logs/jobs/model.log"),
    conda:
        CONDA
    threads: demands.model_threads
    resources:
        mem_mb=demands.table_memory,
        runtime=demands.table_minutes,
    params:
        step=session.call("model"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule report:
    input:
        **TABLE,
        **FOLDS,
        cohort=session.cohort(),
        outcomes=expand(OUTCOMES, classifier=plan.classifiers),
        score_findings=path(".radloom/scores.json"),
        model_findings=path(".radloom/model.json"),
        stamp=stamp("report"),
    output:
        page=path("report.html"),
    log:
        path("logs/jobs/report.log"),
    conda:
        CONDA
    resources:
        mem_mb=demands.table_memory,
        runtime=demands.table_minutes,
    params:
        step=session.call("report"),
    shell:
        "{params.step} > {log:q} 2>&1"


# By name, so that a file of the user's beside them is never taken for one.
TABLES = "left_out patients classes sites copies feature_values tables_compared selected majority".split()
SWEEPS = [f"{name}_{learner.sweep.parameter}" for name, learner in LEARNERS.items() if learner.sweep]
TABLES += [*LEARNERS, *(f"tables/{name}" for name in (*SWEEPS, *session.settings.evaluation.tables))]
FIGURES = """comparison roc precision_recall calibration confusion importance top_features gabor_effects
    gabor_scores sizes preprocessing wavelets filter_bank responses_[0-9]""".split()
OPTIONAL = f"metrics/({'|'.join(TABLES)})[.]csv|figures/({'|'.join(FIGURES)})[.]svg"


def writer_of(wildcards):
    """An output of the rule that writes this file along the way."""
    if wildcards.optional.startswith("figures/"):
        return path("report.html")
    return path("folds.csv" if wildcards.optional == "metrics/left_out.csv" else "metrics/summary.csv")


rule optional:
    """Makes targets of the tables and figures that only some studies have."""
    input:
        written=writer_of,
    output:
        file=path("{optional}"),
    log:
        path("logs/jobs/optional/{optional}.log"),
    wildcard_constraints:
        optional=OPTIONAL,
    localrule: True
    conda:
        CONDA
    params:
        step=session.call("optional"),
    shell:
        "{params.step} > {log:q} 2>&1"
