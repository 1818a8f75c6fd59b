"""One module per rule, each with a `run(job)`. A job starts in the results folder."""
