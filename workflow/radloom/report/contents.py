"""Chooses what the report shows."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import yaml

from radloom.cache import npz
from radloom.features.extractor import Extractor
from radloom.learning.selection import MAJORITY, METADATA
from radloom.notes import is_synthetic
from radloom.parallel import parallel_map
from radloom.report import examples, maps, methods, tables
from radloom.report.figures import flow, pictures, scores, signal, stability
from radloom.report.figures.style import Figure
from radloom.report.page import Drawn, Page, ScoreTable
from radloom.scoring import method
from radloom.scoring.measures import Scored
from radloom.scoring.scoreboard import HEADLINES
from radloom.scoring.scores import Score, rank
from radloom.study.findings import ModelFindings, ScoreFindings
from radloom.study.flow import flow_of
from radloom.study.outcomes import unpack
from radloom.study.run import Run, describe_run
from radloom.study.study import Study

TOP_FEATURES = 6
TITLES = {"network": "The named features beside the network"}


def gather(study: Study, found: ScoreFindings, model: ModelFindings) -> Page:
    job, run = study.job, describe_run(study.job)
    outcomes = zip(study.folds, unpack(npz.read(job.input("selected"))).folds, strict=True)
    parts = [Scored(fold.test, outcome.probabilities, outcome.predicted) for fold, outcome in outcomes]
    ranked, baselines = rank(found.summary)
    extractor = Extractor(job.settings.features, job.plan.masked) if job.plan.shards else None
    notes = found.verdict.warnings + job.plan.notes + study.table_findings.notes + study.split_findings.notes
    figures: dict[str, Iterable[Figure | None]] = {
        "comparison": [scores.comparison(ranked, baselines)],
        "chosen": scores.of_one_model(parts, study.labels, len(study.design.assignment)),
        "useful": [scores.decision_curve(curve)] if (curve := found.usefulness.decision_curve) else [],
        "signal": _signal(study, found, model, ranked),
        "stability": _stability(study),
        "extra": _extra(study),
        "cohort": _cohort(study),
    }
    return Page(
        title=_title(study),
        verdict=found.verdict,
        notes=notes,
        design=study.design.description,
        shares=model.shares,
        operating_point=str(study.settings.operating_point or ""),
        patients_known=study.known.patients and found.unit == "patient",
        baselines={score.configuration.classifier: score for score in baselines},
        summary=ScoreTable("", "metrics/summary.csv", ranked + baselines),
        breakdowns=list(_breakdowns(study, found)),
        usefulness=tables.usefulness(found.usefulness),
        characteristics=tables.characteristics(found.characteristics),
        tables=[
            ScoreTable(
                TITLES.get(name, name.replace("_", " ").capitalize()), f"metrics/tables/{name}.csv", rows
            )
            for name, rows in found.tables.items()
        ],
        differences=tables.differences(tables.strongest(found.differences), study.labels.classes),
        overview=tables.overview(found.overview),
        cohort=tables.cohort(study.samples, study.labels.classes),
        galleries=examples.galleries(study, parts, model.outliers),
        maps=maps.section(study, found.maps) if found.maps else None,
        figures=_draw(figures, job.threads),
        methods=_methods(study, extractor, found, run),
        references=methods.references(extractor),
        run=run,
        settings=yaml.safe_dump(run.settings, sort_keys=False, allow_unicode=True, default_flow_style=None),
    )


def _draw(figures: Mapping[str, Iterable[Figure | None]], workers: int) -> dict[str, list[Drawn]]:
    """By section. Forked workers are given positions, since sending a figure costs as much as drawing it."""
    listed = [(section, figure) for section, each in figures.items() for figure in each if figure]
    made = parallel_map(lambda at: Drawn.of(listed[at][1]), range(len(listed)), workers)
    drawn: dict[str, list[Drawn]] = {section: [] for section in figures}
    for (section, _), each in zip(listed, made, strict=True):
        drawn[section].append(each)
    return drawn


def _title(study: Study) -> str:
    if is_synthetic(study.job.plan.notes):
        return "The synthetic demo cohort"
    source = Path(study.job.settings.input)
    return source.parent.name if source.name.lower() == "samples.csv" else source.name


def _methods(study: Study, extractor: Extractor | None, found: ScoreFindings, run: Run) -> str:
    plan, facts = study.job.plan, study.facts
    ran = any(score.configuration == METADATA and score.measures for score in found.summary)
    baseline = study.known.baseline if ran else ""
    sentences = [methods.cohort_sentence(study.samples, study.labels.classes, is_synthetic(plan.notes))]
    steps, slices = study.job.settings.preprocess, max((fact.slices for fact in facts), default=1)
    in_3d = steps.in_3d(slices, plan.masked)
    if facts:
        colour, volumes = any(fact.colour for fact in facts), any(fact.slices > 1 for fact in facts)
        units = {fact.intensity_unit for fact in facts}
        spaced = any(fact.slice_mm for fact in facts)
        sentences += [
            methods.parts_sentences(study.samples, study.job.settings.regions),
            methods.voxels_sentence(facts),
            steps.method(plan.masked, colour, volumes, units, spaced),
        ]
    sentences += [
        methods.features_sentence(extractor, len(study.columns), plan.masked, in_3d),
        methods.ibsi_sentences(extractor, steps, in_3d),
        methods.stability_sentences(study.table_findings.stability, study.job.settings.stability),
        method.describe(
            study.settings,
            study.configurations,
            study.design.description,
            study.folds,
            found.resamples,
            baseline,
            study.known.covariates,
            found.unit if "patients" in found.breakdowns else "",
        ),
        *([maps.method(study, found.maps)] if found.maps else []),
        *(note.text for note in study.split_findings.notes),
        methods.software_sentence(run.versions),
    ]
    return " ".join(filter(None, sentences))


def _breakdowns(study: Study, found: ScoreFindings) -> Iterator[ScoreTable]:
    headings = {
        "patients": f"Per {found.unit}",
        "classes": "Per class",
        "sites": "Per site left out" if study.design.scheme == "site" else "Per site",
    }
    for name, heading in headings.items():
        shown = (*HEADLINES, METADATA, MAJORITY) if name == "patients" else HEADLINES
        if rows := [row for row in found.breakdowns.get(name, []) if row.configuration in shown]:
            yield ScoreTable(heading, f"metrics/{name}.csv", rows)


def _signal(
    study: Study, found: ScoreFindings, model: ModelFindings, ranked: list[Score]
) -> Iterator[Figure | None]:
    if model.importance:
        yield signal.importance(model.importance)
    yield signal.subband_effects(found.differences)
    bands = (
        (signal.subband_of(study.configurations[score.configuration]), score) for score in reversed(ranked)
    )
    yield signal.subband_scores({band: score for band, score in bands if band})
    if names := list(dict.fromkeys(item.feature for item in tables.strongest(found.differences))):
        yield signal.top_features(study.dataset(names[:TOP_FEATURES])[study.training_rows])


def _stability(study: Study) -> Iterator[Figure]:
    if found := study.table_findings.stability:
        yield stability.figure(found, study.job.settings.stability.min_icc)


def _extra(study: Study) -> Iterator[Figure]:
    """The figures that the settings ask for."""
    job, wanted = study.job, study.job.settings.report.figures
    gabor, dwt = (getattr(job.settings.features, name) for name in ("gabor", "dwt"))
    shown = examples.one_per_class(study)
    if "wavelets" in wanted and shown:
        yield pictures.wavelets(examples.working_plane(job, list(shown.values())[-1])[0], dwt)
    if "filter_bank" in wanted:
        yield pictures.filter_bank(gabor)
    if "responses" in wanted:
        for number, (label, sample) in enumerate(shown.items(), 1):
            yield pictures.responses(number, label, examples.working_plane(job, sample)[0], gabor)


def _cohort(study: Study) -> Iterator[Figure | None]:
    yield flow.figure(flow_of(study))
    yield pictures.sizes(study.samples, study.labels.classes)
    if shown := examples.one_per_class(study):
        yield examples.each_part(study.job, shown)
        yield examples.three_planes(study.job, shown)
        yield pictures.preprocessing(
            {label: examples.stages(study.job, sample) for label, sample in shown.items()},
            {label: examples.working_plane(study.job, sample) for label, sample in shown.items()},
        )
