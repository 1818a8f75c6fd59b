rule split:
    input:
        table=ancient(session.needs("split", plan.receipt(plan.table_step))),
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


rule evaluate:
    input:
        folds=ancient(session.needs("evaluate", plan.receipt("split"))),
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
        fits=ancient(session.needs("summarise", plan.receipt("split"), *plan.fits())),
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
