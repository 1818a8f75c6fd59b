"""The results folder: its plan, its jobs, whose files are whose, its history and its audit."""
