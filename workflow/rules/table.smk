rule ingest:
    """The user's table may have any name, so it comes in by the plan, and the stamp holds its hash."""
    input:
        archived=session.archived("table"),
        stamp=stamp("ingest"),
    output:
        **TABLE,
        dictionary=path("features_dictionary.csv"),
    log:
        path("logs/jobs/ingest.log"),
    conda:
        CONDA
    resources:
        mem_mb=demands.table_memory,
        runtime=demands.table_minutes,
    params:
        step=session.call("ingest"),
    shell:
        "{params.step} > {log:q} 2>&1"
