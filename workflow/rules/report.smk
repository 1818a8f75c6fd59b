rule model:
    input:
        scores=ancient(session.needs("model", plan.receipt("summarise"))),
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
        model=ancient(session.needs("report", plan.receipt("summarise"), plan.receipt("model"))),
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
