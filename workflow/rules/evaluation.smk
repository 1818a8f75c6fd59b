rule split:
    input:
        table=plan.receipt(plan.table_step),
    output:
        folds="folds.csv",
        receipt=plan.receipt("split"),
    log:
        "logs/jobs/split.log",
    localrule: True
    conda:
        "../../envs/radloom.yaml"
    params:
        step=STEP,
    shell:
        "{params.step} split {threads} > {log} 2>&1"


# The receipt's name covers the table and the folds, so writing those again is no reason to rerun.
rule evaluate:
    input:
        folds=ancient(plan.receipt("split")),
        members=session.ensemble_members,
    output:
        receipt=f"{RECEIPTS}/evaluate.{{classifier}}.{{key}}.json",
    log:
        "logs/jobs/evaluate.{classifier}.{key}.log",
    conda:
        "../../envs/radloom.yaml"
    threads: resources.classifier_threads(plan)
    resources:
        mem_mb=resources.table_memory(plan),
        runtime=resources.table_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} evaluate {threads} {wildcards.classifier} > {log} 2>&1"


rule summarise:
    input:
        fits=[plan.receipt("evaluate", name) for name in plan.classifiers],
        folds=rules.split.output.receipt,
    output:
        summary="metrics/summary.csv",
        predictions="predictions.csv",
        receipt=plan.receipt("summarise"),
    log:
        "logs/jobs/summarise.log",
    conda:
        "../../envs/radloom.yaml"
    resources:
        mem_mb=resources.table_memory(plan),
        runtime=resources.table_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} summarise {threads} > {log} 2>&1"
