"""Speed, memory and accuracy, measured side by side. Each module's `run` yields rows of one table."""
