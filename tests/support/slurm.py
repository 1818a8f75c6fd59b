"""A one-node Slurm around one command: `unshare --net --mount python slurm.py FOLDER COMMAND...`

The namespaces leave only loopback, and hide this configuration from the rest of the machine.
"""

import subprocess
import sys
import time
from pathlib import Path

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/ctld
SlurmdSpoolDir={folder}/d
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000 Gres=gpu:1
PartitionName=debug Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def wait_until(ready):
    deadline = time.monotonic() + 60
    while not ready():
        if time.monotonic() > deadline:
            sys.exit("Slurm did not start")
        time.sleep(0.2)


def main(folder, *command):
    (Path(folder) / "etc").mkdir()
    Path(folder, "etc/slurm.conf").write_text(CONFIGURATION.format(folder=folder))
    Path(folder, "etc/gres.conf").write_text("Name=gpu File=/dev/zero\n")  # a GPU in name only
    for step in (
        ["ip", "link", "set", "lo", "up"],
        ["ip", "address", "add", "127.0.0.2/8", "dev", "lo"],
        ["mount", "--bind", f"{folder}/etc", "/etc/slurm"],  # the executor ignores SLURM_CONF
        ["mungekey", "--create", "--keyfile", f"{folder}/key"],
    ):
        subprocess.run(step, check=True)
    munge = [
        f"--{name}={folder}/munge.{end}"
        for name, end in (("socket", "sock"), ("pid-file", "pid"), ("seed-file", "seed"))
    ]
    daemons = []
    with open(f"{folder}/daemons.log", "w") as log:
        try:
            daemons.append(
                subprocess.Popen(["munged", "-F", "--force", f"--key-file={folder}/key", *munge], stderr=log)
            )
            wait_until(Path(folder, "munge.sock").exists)
            for daemon in (["slurmctld", "-D", "-i"], ["slurmd", "-D", "-N", "localhost"]):
                daemons.append(subprocess.Popen(daemon, stdout=log, stderr=log))
            wait_until(lambda: b"idle" in subprocess.run(["sinfo"], capture_output=True).stdout)
            return subprocess.run(command).returncode
        finally:
            for daemon in daemons:
                daemon.kill()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
