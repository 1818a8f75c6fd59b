rule record:
    input:
        receipts=ancient(plan.receipts()[:-1]),
    output:
        provenance="provenance.json",
        receipt=plan.receipt("record"),
    log:
        "logs/jobs/record.log",
    localrule: True
    conda:
        "../../envs/radloom.yaml"
    params:
        step=STEP,
    shell:
        "{params.step} record {threads} > {log} 2>&1"
