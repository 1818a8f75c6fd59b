rule record:
    input:
        **TABLE,
        split_findings=FOLDS["split_findings"] if "split" in plan.keys else [],
        page=path("report.html") if "report" in plan.keys else [],
        stamp=stamp("record"),
    output:
        provenance=path("provenance.json"),
    log:
        path("logs/jobs/record.log"),
    localrule: True
    conda:
        CONDA
    params:
        step=session.call("record"),
    shell:
        "{params.step} > {log:q} 2>&1"
