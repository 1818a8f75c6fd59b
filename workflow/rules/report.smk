
rule model:
    input:
        **TABLE,
        **FOLDS,
        **PICTURES,
        cohort=session.cohort(),
        outcomes=expand(OUTCOMES, classifier=plan.classifiers),
        summarised=path(".radloom/scores.json"),  # so that no model is saved before its scores are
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
        **PICTURES,
        cohort=session.cohort(),
        outcomes=expand(OUTCOMES, classifier=plan.classifiers),
        score_findings=path(".radloom/scores.json"),
        selected=path(".radloom/selected.npz"),
        model_findings=path(".radloom/model.json"),
        stamp=stamp("report"),
    output:
        page=path("report.html"),
    log:
        path("logs/jobs/report.log"),
    conda:
        CONDA
    threads: 2
    resources:
        mem_mb=demands.table_memory,
        runtime=demands.table_minutes,
    params:
        step=session.call("report"),
    shell:
        "{params.step} > {log:q} 2>&1"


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
