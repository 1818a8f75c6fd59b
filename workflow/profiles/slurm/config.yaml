executor: slurm
jobs: 100
# Small jobs start soonest, and the shards already run side by side.
max-threads: 2
# Each retry asks for twice the memory.
retries: 2
keep-going: true
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
slurm-logdir: logs/slurm
