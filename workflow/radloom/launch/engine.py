"""Starts the Snakefile, and keeps its chatter out of the terminal."""

import contextlib
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from radloom import messages
from radloom.errors import RadloomError
from radloom.launch.progress import Display
from radloom.locations import PROFILES, SNAKEFILE
from radloom.parallel import available_cores
from radloom.settings import Settings
from radloom.store import atomic
from radloom.store.keys import digest
from radloom.store.results import Results

PATIENCE = 20  # seconds for Snakemake to cancel its jobs after Ctrl-C
NEARLY_FULL = 5 * 10**6  # bytes


def run_snakemake(settings: Settings, cores: int | None, profile: str | None, extra: list[str]) -> bool:
    """Returns whether any job ran."""
    results = Results(Path(settings.output))
    log = results.root / "logs" / f"radloom-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    arguments = _arguments(settings, results, cores, profile) + extra
    theirs, ours = os.pipe()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "radloom.launch.guarded", str(theirs), *arguments],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        pass_fds=[theirs],
        start_new_session=True,
    )
    assert process.stderr
    lines: list[str] = []
    try:
        with Display(results.root) as display:
            reader = threading.Thread(target=_follow, args=(process.stderr, log, lines, display), daemon=True)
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
    paths = {name: os.path.abspath(path) for name, path in settings.sources().items()}
    config = settings.model_dump(mode="json") | paths | {"output": str(results.root)}
    # Cluster jobs read this file too, so it is never rewritten with other content.
    path = results.state / "settings" / f"{digest(config)}.json"
    atomic.write(path, json.dumps(config).encode())
    arguments = ["--snakefile", str(SNAKEFILE), "--configfile", str(path), "--replace-workflow-config"]
    arguments += ["--workflow-profile", "none", "--profile", str(PROFILES / "default")]
    if profile and profile != "default":
        arguments += ["--profile", str(PROFILES / profile) if profile == "slurm" else profile]
    if cores or profile in (None, "default"):
        arguments += ["--cores", str(cores or available_cores())]
    return [*arguments, "--directory", str(results.root), "--nocolor"]


def _follow(stream: Iterable[bytes], log: Path, lines: list[str], display: Display) -> None:
    for raw in stream:
        lines.append(line := raw.decode(errors="replace").rstrip())
        if line.startswith(messages.NOTE):
            display.say(line.removeprefix(messages.NOTE))
        elif line.startswith(messages.STARTED):
            display.start()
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
