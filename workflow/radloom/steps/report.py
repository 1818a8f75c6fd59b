"""The metrics to report.html, and each of its figures to a file in figures/."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from radloom.base import Record
from radloom.cohort import copies, demo
from radloom.cohort.patients import MIXED_FOLDERS, NO_PATIENT_ID
from radloom.evaluation import method
from radloom.evaluation.feature_sets import Configuration
from radloom.evaluation.scoring.measures import Scored
from radloom.features.extractor import Extractor
from radloom.report import methods, page, tables
from radloom.report.figures import pictures, scores, signal
from radloom.report.figures.style import Figure
from radloom.spreadsheet import from_csv
from radloom.steps import examples
from radloom.steps.job import Job
from radloom.steps.record import describe_run
from radloom.steps.study import Study

TEXT = re.compile("classifier|feature_set|class|site|cohort|feature|higher_in|kind|name|table|best")
TOP_FEATURES = 6


def run(job: Job) -> Record:
    study, verdict, split, origin = (
        Study(job),
        job.findings("summarise"),
        job.findings("split"),
        describe_run(job),
    )
    best, classes, synthetic = (
        Configuration(*verdict["best"]),
        study.labels.classes,
        demo.NOTE in job.plan.notes,
    )
    outcomes = zip(study.folds, study.read_fits(best)[""], strict=True)
    parts = [Scored(fold.test, outcome.probabilities, outcome.predicted) for fold, outcome in outcomes]
    metrics = {
        name.removeprefix("metrics/").removesuffix(".csv"): name
        for step in ("summarise", "model")
        for name in job.findings(step)["files"]
    }

    def read(name: str) -> list[Record]:
        rows = from_csv((job.root / metrics[name]).read_bytes()) if name in metrics else ()
        return [
            {key: cell if TEXT.fullmatch(key) else float(cell or "nan") for key, cell in row.items()}
            for row in rows
        ]

    summary = [row for row in read("summary") if not np.isnan(row["auc"])]
    ranked = sorted((row for row in summary if row["feature_set"]), key=lambda row: -row["auc"])
    baselines = {row["classifier"]: row for row in summary if not row["feature_set"]}
    differences = read("features")
    figures = {
        "comparison": [scores.comparison(ranked, list(baselines.values()))],
        "chosen": _chosen(study, parts),
        "signal": _signal(study, read("importance"), differences, ranked),
        "extra": _extra(study),
        "cohort": _cohort(study),
    }
    notes = job.plan.notes + job.findings(job.plan.table_step)["notes"]
    merged = job.findings("merge")["notes"] if job.plan.shards else []  # all worth a warning
    warnings = [
        note
        for note in notes
        if note.startswith((demo.NOTE, NO_PATIENT_ID, MIXED_FOLDERS, copies.NOTE, *merged))
    ]
    headline = ("selected", "metadata", "majority")
    families = Extractor(job.settings.features, job.plan.masked).options if job.plan.shards else {}
    paragraph = (
        methods.cohort_sentence(study.samples, classes, synthetic),
        job.settings.preprocess.method(job.plan.masked) if job.plan.shards else "",
        methods.features_sentence(families, len(study.columns), job.plan.masked),
        method.describe(
            study.settings, study.configurations, split["description"], study.folds, verdict["resamples"]
        ),
        *split["notes"],
        methods.software_sentence(origin["versions"]),
    )
    html = page.render(
        title="The synthetic demo cohort"
        if synthetic
        else Path(job.settings.input.removesuffix("samples.csv")).absolute().name,
        verdict=verdict,
        baselines=baselines,
        warnings=verdict["warnings"] + warnings,
        notes=[note for note in notes if note not in warnings] + split["notes"],
        design=split["description"],
        best=best,
        summary=[*ranked, *baselines.values()],
        breakdowns={
            heading: (metrics[name], [row for row in read(name) if row["classifier"] in shown])
            for name, heading, shown in (
                ("patients", "Per patient", headline),
                ("classes", "Per class", headline[:1]),
                ("sites", "Per site left out", headline[:1]),
            )
            if name in metrics
        },
        differences=tables.differences(tables.strongest(differences), classes),
        overview=tables.overview(read("tables_compared")),
        tables={
            Path(name).name.replace("_", " ").capitalize(): (path, read(name))
            for name, path in metrics.items()
            if name.startswith("tables/")
        },
        cohort=tables.cohort(study.samples, classes),
        galleries=examples.galleries(study, parts),
        figures={section: list(_publish(job, drawn)) for section, drawn in figures.items()},
        methods=" ".join(filter(None, paragraph)),
        references=methods.references(families),
        run=origin,
        settings=yaml.safe_dump(
            job.plan.settings, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
    )
    job.publish("report.html", html)
    return {}


def _publish(job: Job, figures: Iterable[Figure | None]) -> Iterator[Record]:
    for figure in filter(None, figures):
        path, svg = f"figures/{figure.name}.svg", figure.svg()
        job.publish(path, svg)
        yield {"title": figure.title, "caption": figure.caption, "path": path, "svg": svg}


def _chosen(study: Study, parts: Sequence[Scored]) -> Iterator[Figure]:
    for draw in (scores.roc, scores.precision_recall, scores.calibration):
        yield draw(parts, study.labels)
    yield scores.confusion_matrix(parts, study.labels, len(study.design.assignment))


def _signal(
    study: Study, importance: list[Record], differences: list[Record], ranked: list[Record]
) -> Iterator[Figure | None]:
    yield signal.importance(importance)
    yield signal.subband_effects(differences)
    by_band = {
        band: row
        for row in reversed(ranked)
        if (
            band := signal.subband_of(
                study.configurations[Configuration(row["classifier"], row["feature_set"])]
            )
        )
    }
    yield signal.subband_scores(by_band)
    if names := list(dict.fromkeys(row["feature"] for row in tables.strongest(differences)))[:TOP_FEATURES]:
        rows = study.training_rows
        yield signal.top_features(
            dict(zip(names, study.features(names)[rows].T, strict=True)), study.labels[rows]
        )


def _extra(study: Study) -> Iterator[Figure]:
    """The figures that the settings ask for."""
    job, wanted = study.job, study.job.settings.report.figures
    gabor, dwt = (getattr(job.settings.features, name) for name in ("gabor", "dwt"))
    shown = examples.one_per_class(study) if job.plan.shards and job.settings.report.thumbnails else {}
    if "wavelets" in wanted and shown:
        yield pictures.wavelets(examples.working_plane(job, list(shown.values())[-1])[0], dwt)
    if "filter_bank" in wanted:
        yield pictures.filter_bank(gabor)
    for number, (label, sample) in enumerate(shown.items() if "responses" in wanted else (), 1):
        yield pictures.responses(number, label, examples.working_plane(job, sample)[0], gabor)


def _cohort(study: Study) -> Iterator[Figure | None]:
    job = study.job
    yield pictures.sizes(study.samples, study.labels.classes)
    if job.plan.shards and job.settings.report.thumbnails:
        shown = examples.one_per_class(study)
        yield pictures.preprocessing(
            {label: examples.stages(job, sample) for label, sample in shown.items()},
            {label: examples.working_plane(job, sample) for label, sample in shown.items()},
        )
