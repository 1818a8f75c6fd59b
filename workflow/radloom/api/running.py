"""A whole study, from Python."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from radloom import typed_json
from radloom.api.extraction import plain_settings
from radloom.errors import RadloomError
from radloom.launch.engine import run_snakemake
from radloom.results.folder import Results
from radloom.settings import Layer, load
from radloom.study.findings import SCORES, ScoreFindings


@dataclass
class StudyResult:
    summary: pd.DataFrame  # like metrics/summary.csv. Empty when the run stops at the features
    verdict: str  # the first line of metrics/verdict.txt
    warnings: list[str]  # its other lines
    out: Path  # the results folder
    paths: dict[str, Path]  # each output, by its name in that folder, such as "report.html"


def run(
    input: str | os.PathLike[str],
    out: str | os.PathLike[str] = "results",
    settings: Layer | None = None,
    cores: int | None = None,
) -> StudyResult:
    """What `radloom run INPUT --out OUT` does, with the same cache.

    `settings` is shaped like config.yaml; its `mode` may be `features` or `evaluate`. `cores` is all by
    default. Raises `RadloomError` with the message that the command would print.
    """
    layers = plain_settings(settings)
    checked = load(layers, {"input": os.fspath(input), "output": os.fspath(out)})
    if cores is not None and cores < 1:
        raise RadloomError(f"`cores` is {cores}, but must be 1 or more.")
    run_snakemake(checked, f"radloom.run({checked.input!r}, {checked.output!r}, {layers!r})", cores)
    results = Results(Path(out))
    result = StudyResult(
        pd.DataFrame(), "", [], results.root, {name: results.root / name for name in results.owned()}
    )
    if checked.mode != "features":
        found = typed_json.read(results.root / SCORES, ScoreFindings)
        result.summary = pd.DataFrame([score.cells() for score in found.summary])
        result.verdict, *result.warnings = result.paths["metrics/verdict.txt"].read_text("utf-8").splitlines()
    return result
