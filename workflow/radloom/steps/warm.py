"""Local jobs fork from one warm process, so that a run imports each library once and not once per job.

Snakemake still starts each job. The job passes its arguments and streams here, and waits for the status.
"""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Iterator

from radloom.steps.command import prepare_process, run_job

ADDRESS = "RADLOOM_WARM"  # the variable that names the socket
# What a step imports only once it has work to do.
LATE_IMPORTS = {"evaluate": ["radloom.learning.fitting", "radloom.learning.forest", "sklearn.svm", "pandas"]}
# What later steps need, to import while this one leaves a core idle.
AHEAD = {"summarise": ["radloom.steps.model", "radloom.learning.light_skops", "radloom.steps.report"]}
KILLED = 128 + signal.SIGKILL


@contextlib.contextmanager
def serving() -> Iterator[None]:
    """For the jobs that this process starts. It must not have started any thread yet."""
    name, (theirs, ours) = f"radloom-{os.urandom(16).hex()}", os.pipe()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{name}")  # Linux's abstract names leave no file behind
        listener.listen()
        if not (server := os.fork()):
            try:
                os.close(ours)
                _serve(listener, theirs)
            finally:
                os._exit(0)
    os.environ[ADDRESS] = name
    try:
        yield
    finally:
        os.close(ours)
        os.waitpid(server, 0)


def hand_over(arguments: list[str]) -> int | None:
    """The job's exit status, or None if this run has no warm process."""
    if not (name := os.environ.get(ADDRESS)):
        return None
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(f"\0{name}")
        socket.send_fds(line, [b"."], [sys.stdout.fileno(), sys.stderr.fileno()])
        line.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        return status[0] if (status := line.recv(1)) else KILLED


def _serve(listener: socket.socket, until_closed: int) -> None:
    prepare_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, _reap)
    while until_closed not in select.select([listener.fileno(), until_closed], [], [])[0]:
        with listener.accept()[0] as line:
            _, user, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user == os.getuid():
                _start(line, listener)
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass


def _reap(*_: object) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _start(line: socket.socket, listener: socket.socket) -> None:
    streams = socket.recv_fds(line, 1, 2)[1]
    with line.makefile("rb") as request:
        arguments, folder, environment = json.loads(request.readline())
    step = arguments[0]
    _load(["radloom.settings", f"radloom.steps.{step}", *LATE_IMPORTS.get(step, ())])
    if os.fork():
        for stream in streams:
            os.close(stream)
        line.close()  # so that the job's end is seen at once
        _load(AHEAD.get(step, []))
        return
    try:
        listener.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # If the waiting job is killed, its closed line sends SIGIO, which ends this process too.
        fcntl.fcntl(line, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(line, fcntl.F_SETFL, os.O_ASYNC)
        os.register_at_fork(after_in_child=line.close)  # or a worker would hold it open
        for stream, own in zip(streams, (sys.stdout, sys.stderr), strict=True):
            os.dup2(stream, own.fileno())
        os.chdir(folder)
        os.environ.update(environment)
        status = run_job(arguments)
        sys.stdout.flush()
        line.sendall(bytes([status]))
    finally:
        os._exit(0)


def _load(modules: list[str]) -> None:
    with contextlib.suppress(Exception):  # the job meets the same error, and reports it
        for module in modules:
            importlib.import_module(module)
    gc.freeze()
