"""Starts the Snakefile, and keeps its chatter out of the terminal."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from radloom import messages
from radloom.cache import atomic
from radloom.digests import digest
from radloom.errors import RadloomError
from radloom.launch.progress import Display, console
from radloom.locations import PROFILES, SNAKEFILE
from radloom.parallel import available_cores
from radloom.results.folder import Results
from radloom.results.plan import COMMAND
from radloom.settings import Settings

PATIENCE = 20  # seconds for Snakemake to cancel its jobs on a cluster
NEARLY_FULL = 5 * 10**6  # bytes


def run_snakemake(
    settings: Settings, command: str, cores: int | None, profile: str | None = None, extra: Sequence[str] = ()
) -> bool:
    """`command` is what the user typed, for the provenance. Returns whether any job ran."""
    results = Results(Path(settings.output))
    results.check_input(settings.sources())
    if profile == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
        raise RadloomError("--profile slurm needs its extra. Install radloom as `radloom[slurm]`.")
    log = results.root / "logs" / f"radloom-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    arguments = [*_arguments(settings, results, cores, profile), *extra]
    patience = 0 if profile in (None, "default") and not extra else PATIENCE  # local jobs need no cancelling
    theirs, ours = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "radloom.launch.guarded", str(theirs), str(patience), *arguments],
        env=os.environ | {COMMAND: command},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        pass_fds=[theirs],
        start_new_session=True,
    )
    assert process.stderr
    lines: list[str] = []
    try:
        with Display(results.root) as display:
            reader = threading.Thread(target=_follow, args=(process.stderr, log, lines), daemon=True)
            reader.start()
            while reader.is_alive() and process.poll() is None:
                reader.join(0.2)
                display.refresh()
            process.wait()
            reader.join(1)
            display.refresh()
    except KeyboardInterrupt:
        os.killpg(process.pid, signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(PATIENCE)
        raise
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # workers that outlived a killed job
        os.close(theirs)
        os.close(ours)
    if process.returncode:
        raise RadloomError(_cause(lines, log))
    return not any(line.startswith("Nothing to be done") for line in lines)


def _arguments(settings: Settings, results: Results, cores: int | None, profile: str | None) -> list[str]:
    # Snakemake starts in the results folder, so that it leaves nothing anywhere else.
    config = settings.with_absolute_paths().model_dump_json()
    # Cluster jobs read this file too, so it is never rewritten with other content.
    path = results.state / "settings" / f"{digest(config)}.json"
    atomic.write(path, config.encode())
    arguments = ["--snakefile", SNAKEFILE, "--configfile", str(path), "--replace-workflow-config"]
    arguments += ["--workflow-profile", "none", "--profile", str(PROFILES / "default")]
    if profile and profile != "default":
        arguments += ["--profile", str(PROFILES / profile) if profile == "slurm" else profile]
    if cores or profile in (None, "default"):
        arguments += ["--cores", str(cores or available_cores())]
    return [*arguments, "--directory", str(results.root), "--nocolor"]


def _follow(stream: Iterable[bytes], log: Path, lines: list[str]) -> None:
    for raw in stream:
        lines.append(line := raw.decode(errors="replace").rstrip())
        if line.startswith(messages.NOTE):
            console.print(line.removeprefix(messages.NOTE))
        # A full disk must not hide its own message.
        with contextlib.suppress(OSError), log.open("ab") as file:
            file.write(raw)


def _cause(lines: list[str], log: Path) -> str:
    if causes := [line.partition(messages.ERROR)[2] for line in lines if messages.ERROR in line]:
        return "\n".join(dict.fromkeys(causes))
    if shutil.disk_usage(log.parent).free < NEARLY_FULL or any("No space left" in line for line in lines):
        return messages.describe(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), log.parents[1]))
    if failed := [line.split()[-1].rstrip(":") for line in lines if line.startswith("Error in rule")]:
        return f"A {failed[0]} job was killed, perhaps for memory. Run the same command to go on. See {log}."
    last = "\n".join([line for line in lines if line.strip()][-5:])
    return f"Snakemake stopped. Run the same command to go on. The end of {log}:\n{last}"
