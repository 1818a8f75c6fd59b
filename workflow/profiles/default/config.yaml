scheduler: greedy
rerun-incomplete: true
show-failed-logs: true
# Stamps already follow each job's cohort, code and settings, so Snakemake need not track those.
rerun-triggers: mtime
drop-metadata: true
# radloom holds a lock of its own, which ends with the process.
nolock: true
