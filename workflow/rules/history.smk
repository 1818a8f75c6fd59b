rule archive:
    """Moves outdated and edited outputs to history/, before a later rule can replace them."""
    output:
        done=session.archived("{part}"),
    log:
        path("logs/jobs/archive.{part}.log"),
    localrule: True
    conda:
        CONDA
    params:
        step=session.call("archive"),
    shell:
        "{params.step} 2>&1 | tee {log:q} >&2"
