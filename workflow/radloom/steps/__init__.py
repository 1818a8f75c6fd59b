"""One module per rule, each with a `run(job)` that reads the job's inputs and writes its outputs.

`command` and `warm` are how a job gets to its step.
"""
