"""The Snakefile's view of a run: where its files are, and how a job is called."""

import base64
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from radloom import messages
from radloom.cache.atomic import UNFINISHED
from radloom.digests import digest
from radloom.errors import RadloomError
from radloom.locations import CONDA_ENVIRONMENT, PACKAGE, STATE
from radloom.planning import stamps
from radloom.planning.survey import survey
from radloom.results.folder import Results
from radloom.results.job import PROGRESS
from radloom.results.plan import Plan
from radloom.settings import Layer, load, without_strangers

SNAKEMAKE_STATE = Path(".snakemake")
WRITTEN_IN = (".", "metrics/**", "model", "figures", STATE, f"{STATE}/*", f"{STATE}/spares/**")


class Session:
    def __init__(self, config: Layer, workflow: Any) -> None:
        """`workflow` is Snakemake's. Only its main process plans; a cluster job reads the plan."""
        self._uses_conda = "CONDA" in {
            method.name for method in workflow.deployment_settings.deployment_method
        }
        try:
            self.settings = load(
                config if workflow.modifier.is_main_snakefile() else without_strangers(config)
            )
            self.results = Results(Path(self.settings.output))
            self._folder = self._plain_folder()
            self.plan = self._make_plan() if workflow.is_main_process else Plan.read(self.results.root)
        except (RadloomError, OSError) as error:
            messages.fail(error)
            raise SystemExit(1) from None

    def path(self, name: str) -> str:
        """A file in the results folder, spelt as the user's own rules would spell it."""
        return os.path.normpath(os.path.join(self._folder, name))

    def stamp(self, job: str) -> str:
        return self.path(f"{stamps.STAMPS}/{job}")

    def archived(self, part: str) -> str:
        return self.path(f"{stamps.ARCHIVED}/{part}")

    def cohort(self) -> list[str]:
        return [self.path(stamps.cohort_file(self.plan))] if self.plan.shards else []

    def call(self, step: str) -> Callable[..., str]:
        """The command that hands a rule's named inputs and outputs to its module in steps/."""
        # A conda environment has only the dependencies.
        python = (
            ["env", f"PYTHONPATH={self.path(f'{STATE}/code')}", "python"]
            if self._uses_conda
            else [sys.executable]
        )

        def command(wildcards: Any, input: Any, output: Any, threads: int) -> str:
            words = [
                *python,
                "-P",
                "-m",
                "radloom.steps",
                step,
                *wildcards,
                f"--results={self._folder}",
                f"--threads={threads}",
            ]
            for side, files in (("input", input), ("output", output)):
                for name, paths in files.items():
                    words += [
                        f"--{side}={name}={path}" for path in ([paths] if isinstance(paths, str) else paths)
                    ]
            return shlex.join(words)

        return command

    def _plain_folder(self) -> str:
        """Snakemake gives braces and angle brackets a meaning, so a path that holds any gets a link."""
        root = self.results.root
        if root.resolve() == Path.cwd():
            return "."
        if not set(self.settings.output) & set("{}<>"):
            return self.settings.output
        link = SNAKEMAKE_STATE / f"radloom-{digest(str(root))}"
        if not link.is_symlink():
            SNAKEMAKE_STATE.mkdir(exist_ok=True)
            link.symlink_to(root)
        return str(link)

    def _make_plan(self) -> Plan:
        """This runs in a dry run too, so it changes no output. Moving those is the `archive` rule's work."""
        results, root = self.results, self.results.root
        results.check_input(self.settings.sources())
        results.lock()
        self._forget_dead_runs()
        found = survey(self.settings, results, results.state, CONDA_ENVIRONMENT if self._uses_conda else None)
        found.hashes.save()
        unfinished = [path for folder in WRITTEN_IN for path in root.glob(f"{folder}/*{UNFINISHED}")]
        for path in (*unfinished, *(root / name for name in found.leftovers)):
            path.unlink(missing_ok=True)
        shutil.rmtree(root / PROGRESS, ignore_errors=True)
        (root / PROGRESS).mkdir(exist_ok=True)
        stamps.write_stamps(found, root)
        if self._uses_conda:  # the package alone; its parent may be a site-packages full of other versions
            (link := results.state / "code/radloom").parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(PACKAGE)
        for text in (*(note.text for note in found.plan.notes), found.counts):
            messages.tell(text)
        return found.plan

    def _forget_dead_runs(self) -> None:
        """This process holds the folder, so Snakemake's locks and marks on its files are a dead run's."""
        for lock in SNAKEMAKE_STATE.glob("locks/*.input.lock"):
            if any(name.startswith(self.stamp("")) for name in lock.read_text().splitlines()):
                lock.with_name(lock.name.replace("input", "output")).unlink(missing_ok=True)
                lock.unlink()
        marks = SNAKEMAKE_STATE / "incomplete"
        for mark in (path for path in marks.rglob("*") if path.is_file()):
            name = base64.urlsafe_b64decode("".join(mark.relative_to(marks).parts).replace("@", "")).decode()
            relative = os.path.relpath(name, self._folder)
            if relative.startswith(f"{STATE}/") or relative in self.results.owned():
                mark.unlink()
