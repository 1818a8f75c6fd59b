rule split:
    input:
        **TABLE,
        archived=session.archived("folds"),
        stamp=stamp("split"),
    output:
        **FOLDS,
    log:
        path("logs/jobs/split.log"),
    localrule: True
    conda:
        CONDA
    params:
        step=session.call("split"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule evaluate:
    input:
        unpack(pictures),
        **TABLE,
        **FOLDS,
        outcomes=members,
        stamp=stamp("evaluate.{classifier}"),
    output:
        outcomes=OUTCOMES,
    log:
        path("logs/jobs/evaluate.{classifier}.log"),
    conda:
        CONDA
    threads: demands.classifier_threads
    resources:
        mem_mb=demands.table_memory,
        runtime=demands.table_minutes,
    params:
        step=session.call("evaluate"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule summarise:
    input:
        **TABLE,
        **FOLDS,
        **PICTURES,
        outcomes=expand(OUTCOMES, classifier=plan.classifiers),
        archived=session.archived("scores"),
        stamp=stamp("summarise"),
    output:
        summary=path("metrics/summary.csv"),
        verdict=path("metrics/verdict.txt"),
        comparison=path("metrics/comparison.csv"),
        differences=path("metrics/features.csv"),
        predictions=path("predictions.csv"),
        selected=path(".radloom/selected.npz"),
        score_findings=path(".radloom/scores.json"),
    log:
        path("logs/jobs/summarise.log"),
    conda:
        CONDA
    threads: 4 if plan.finds else 1
    resources:
        mem_mb=demands.table_memory,
        runtime=demands.table_minutes,
    params:
        step=session.call("summarise"),
    shell:
        "{params.step} > {log:q} 2>&1"
