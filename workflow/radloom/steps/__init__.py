"""One module per rule, each with a `run(job)` that reads the job's inputs and writes its outputs."""
