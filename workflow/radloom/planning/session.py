"""The Snakefile's view of a run: the plan, the targets, and what to do before the first job."""

import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from radloom import messages
from radloom.errors import RadloomError, some
from radloom.evaluation.settings import ENSEMBLE
from radloom.locations import CONDA_ENVIRONMENT, PACKAGE
from radloom.planning.survey import Survey, survey
from radloom.settings import load
from radloom.store import atomic, history
from radloom.store.plan import COHORT, PROGRESS, RECEIPTS, SHARDS, Plan, shard_plan, shard_table
from radloom.store.results import STATE, Results


class Session:
    def __init__(self, config: Mapping[str, Any], is_main_process: bool, uses_conda: bool) -> None:
        self._uses_conda = uses_conda
        self.targets: list[str] = []
        self._due: set[str] = set()
        try:
            if is_main_process:
                self._survey = self._look(config)
                self.plan, self.targets = self._survey.plan, self._survey.targets()
                self._due = set(self._survey.due)
            else:  # a cluster job parses the Snakefile again
                self.results = Results(Path(str(config["output"])))
                self.plan = Plan.read(self.results.root)
        except (RadloomError, OSError) as error:
            messages.fail(error)
            raise SystemExit(1) from None

    @property
    def step(self) -> str:
        """How a job calls into the package. A conda environment has only the dependencies."""
        python = f"PYTHONPATH={STATE}/code python" if self._uses_conda else shlex.quote(sys.executable)
        return f"{python} -P -m radloom.steps"

    def needs(self, step: str, *receipts: str) -> Callable[[Any], list[str]]:
        """A study step's inputs. Its own receipt covers their content, so remaking them does not rerun it."""

        def inputs(wildcards: Any) -> list[str]:
            classifier = wildcards.get("classifier", "")
            own, order = self.plan.receipt(step, classifier), self.plan.receipts()
            members = [self.plan.receipt(step, name) for name in ENSEMBLE if classifier == "ensemble"]
            direct = [*map(str, receipts), *members]
            if own not in self._due:
                return [name for name in direct if name not in self._due]
            # Snakemake does not wait through a finished step for an earlier one that is being redone.
            earlier = order[: 2 if classifier else order.index(own)] if self._due.isdisjoint(direct) else []
            return direct + [name for name in earlier if name in self._due]

        return inputs

    def _look(self, config: Mapping[str, Any]) -> Survey:
        settings = load(config)
        self.results = results = Results(Path(settings.output))
        results.check_input(settings.sources().values())
        results.lock()
        found = survey(settings, results, results.state, CONDA_ENVIRONMENT if self._uses_conda else None)
        # Snakemake goes by which files exist. Withdrawing a false receipt is harmless in a dry run too.
        for name in (*found.spoilt, *found.due):
            (results.root / name).unlink(missing_ok=True)
        found.memory.save()
        for note in found.plan.notes:
            messages.tell(note)
        if found.rows:
            messages.tell(f"Images: {found.counts()}.")
        return found

    def start(self) -> None:
        """Clear away what this run outdates, then write its plans. Safe to interrupt and repeat."""
        found, plan, results, root = self._survey, self.plan, self.results, self.results.root
        if found.edited:
            folder = history.keep_edited(results, found.edited).relative_to(root)
            messages.tell(f"Changed since radloom wrote them, and moved to {folder}: {some(found.edited)}.")
        if found.keeps_study and found.previous:
            plan = found.previous
        else:
            self._retire(plan, found.previous)
        results.delete_damaged()
        visible = ("*", "metrics/**/*", "model/*", "figures/*", f"{STATE}/*", f"{STATE}/*/*")
        unfinished = [path for pattern in visible for path in root.glob(pattern + atomic.UNFINISHED)]
        for path in (*unfinished, *(root / name for name in found.leftovers)):
            path.unlink(missing_ok=True)

        shutil.rmtree(root / PROGRESS, ignore_errors=True)
        atomic.write_json(
            root / PROGRESS / "total", sum(shard["todo"] for shard in self.plan.shards.values())
        )
        for name, entries in found.shards.items():
            atomic.write_json(root / shard_plan(name), entries)
        atomic.write_json(root / COHORT, found.rows)
        plan.shards, plan.source = self.plan.shards, self.plan.source
        plan.write(root)
        messages.tell(messages.STARTED, mark="")
        if self._uses_conda:  # the package alone; its parent may be a site-packages full of other versions
            link = results.state / "code" / "radloom"
            link.parent.mkdir(exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(PACKAGE)

    def finish(self) -> None:
        """Snakemake's rate limiter leaves a timer running, which would hold up the exit for a second."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def _retire(self, plan: Plan, previous: Plan | None) -> None:
        root = self.results.root
        # Receipts go first: one that outlived its files would pass for finished work.
        current = {*plan.receipts(), *map(shard_table, plan.shards)}
        current.update(plan.receipt("preprocess", name) for name in plan.shards)
        for path in (*(root / RECEIPTS).glob("*"), *(root / SHARDS).glob("*")):
            if str(path.relative_to(root)) not in current:
                path.unlink()
        if not previous or (previous.table_key, previous.study_key) == (plan.table_key, plan.study_key):
            return
        if folder := history.retire(self.results, table_too=previous.table_key != plan.table_key):
            messages.tell(f"The earlier study is now in {folder.relative_to(root)}.")
