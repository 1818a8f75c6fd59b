"""The Python interface. It runs the same stages as the workflow, in memory."""
