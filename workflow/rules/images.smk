rule preprocess:
    """One shard's images to preprocessed/. The output only marks that they are all there."""
    input:
        tasks=path(".radloom/shards/{shard}.json"),
    output:
        arrays=path(".radloom/shards/{shard}.preprocessed"),
    log:
        path("logs/jobs/preprocess.{shard}.log"),
    conda:
        CONDA
    threads: demands.shard_threads
    resources:
        mem_mb=demands.shard_memory,
        runtime=demands.shard_minutes,
    params:
        step=session.call("preprocess"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule tile:
    """One shard's images to their tiles in features/. This is the only rule that could use a GPU."""
    input:
        tasks=path(".radloom/shards/{shard}.json"),
        arrays=path(".radloom/shards/{shard}.preprocessed"),
    output:
        tiles=TILES,
    log:
        path("logs/jobs/tile.{shard}.log"),
    conda:
        CONDA
    threads: demands.tile_threads
    resources:
        mem_mb=demands.tile_memory,
        runtime=demands.tile_minutes,
    params:
        step=session.call("tile"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule extract:
    """One shard's arrays to features/, and to a table of them."""
    input:
        tasks=path(".radloom/shards/{shard}.json"),
        arrays=path(".radloom/shards/{shard}.preprocessed"),
        tiles=TILES if plan.network_sha256 else [],
    output:
        table=path(".radloom/shards/{shard}.npz"),
    log:
        path("logs/jobs/extract.{shard}.log"),
    conda:
        CONDA
    threads: demands.shard_threads
    resources:
        mem_mb=demands.shard_memory,
        runtime=demands.shard_minutes,
    params:
        step=session.call("extract"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule perturb:
    """One shard's images to their features under changed masks, in features/."""
    input:
        tasks=path(".radloom/shards/{shard}.json"),
        table=path(".radloom/shards/{shard}.npz"),
    output:
        perturbed=PERTURBED,
    log:
        path("logs/jobs/perturb.{shard}.log"),
    conda:
        CONDA
    threads: demands.perturb_threads
    resources:
        mem_mb=demands.tile_memory,
        runtime=demands.perturb_minutes,
    params:
        step=session.call("perturb"),
    shell:
        "{params.step} > {log:q} 2>&1"


rule merge:
    input:
        cohort=session.cohort(),
        shards=[path(f".radloom/shards/{shard}.npz") for shard in plan.shards],
        perturbed=expand(PERTURBED, shard=plan.shards) if plan.perturbed_key else [],
        archived=session.archived("table"),
        stamp=stamp("merge"),
    output:
        **TABLE,
        **STABILITY,
        dictionary=path("features_dictionary.csv"),
        marks=MARKS,
    log:
        path("logs/jobs/merge.log"),
    localrule: True
    conda:
        CONDA
    threads: 8
    params:
        step=session.call("merge"),
    shell:
        "{params.step} > {log:q} 2>&1"
