"""Cancels a stopped run's Slurm jobs, by the name that they share.

Snakemake cancels the jobs on its list. But it empties that list while it asks Slurm how they are doing,
so an interruption at that moment would leave them all running.
"""

import logging
import subprocess

ANNOUNCEMENT = "SLURM run ID: "  # the executor logs this before it submits anything


class SlurmJobs:
    """Those of the Snakemake that is about to start in this process, if it uses Slurm."""

    def __init__(self) -> None:
        self._name = ""
        logging.getLogger("snakemake.logging").addFilter(self._listen)  # Snakemake would remove a handler

    def cancel(self) -> None:
        if self._name:
            subprocess.run(["scancel", "--name", self._name], check=False)

    def _listen(self, record: logging.LogRecord) -> bool:
        if str(record.msg).startswith(ANNOUNCEMENT):
            self._name = record.msg.removeprefix(ANNOUNCEMENT)
        return True
