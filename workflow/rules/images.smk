rule preprocess:
    output:
        receipt=plan.receipt("preprocess", "{shard}"),
    log:
        "logs/jobs/preprocess.{shard}.log",
    conda:
        "../../envs/radloom.yaml"
    threads: resources.shard_threads(plan)
    resources:
        mem_mb=resources.shard_memory(plan),
        runtime=resources.shard_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} preprocess {threads} {wildcards.shard} > {log} 2>&1"


rule extract:
    input:
        arrays=ancient(plan.receipt("preprocess", "{shard}")),
    output:
        table=shard_table("{shard}"),
    log:
        "logs/jobs/extract.{shard}.log",
    conda:
        "../../envs/radloom.yaml"
    threads: resources.shard_threads(plan)
    resources:
        mem_mb=resources.shard_memory(plan),
        runtime=resources.shard_minutes(plan),
    params:
        step=STEP,
    shell:
        "{params.step} extract {threads} {wildcards.shard} > {log} 2>&1"


rule merge:
    input:
        shards=ancient([shard_table(shard) for shard in plan.shards]),
    output:
        samples="samples.csv",
        table="features.parquet",
        receipt=plan.receipt("merge"),
    log:
        "logs/jobs/merge.log",
    localrule: True
    conda:
        "../../envs/radloom.yaml"
    params:
        step=STEP,
    shell:
        "{params.step} merge {threads} > {log} 2>&1"
