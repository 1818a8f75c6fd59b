rule model:
    input:
        scores=rules.summarise.output.receipt,
    output:
        model="model/model.json",
        receipt=plan.receipt("model"),
    log:
        "logs/jobs/model.log",
    conda:
        "../../envs/radloom.yaml"
    threads: resources.MODEL_THREADS
    resources:
        mem_mb=resources.table_memory(plan),
        runtime=resources.table_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} model {threads} > {log} 2>&1"


rule report:
    input:
        scores=rules.summarise.output.receipt,
        model=rules.model.output.receipt,
    output:
        page="report.html",
        receipt=plan.receipt("report"),
    log:
        "logs/jobs/report.log",
    conda:
        "../../envs/radloom.yaml"
    resources:
        mem_mb=resources.table_memory(plan),
        runtime=resources.table_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} report {threads} > {log} 2>&1"
