rule ingest:
    output:
        samples="samples.csv",
        table="features.parquet",
        receipt=plan.receipt("ingest"),
    log:
        "logs/jobs/ingest.log",
    conda:
        "../../envs/radloom.yaml"
    resources:
        mem_mb=resources.table_memory(plan),
        runtime=resources.table_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} ingest {threads} > {log} 2>&1"
