"""Every learner's outcomes to predictions.csv and the tables in metrics/."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from radloom import typed_json
from radloom.cache import npz
from radloom.cohort import demo
from radloom.cohort.case import warn_about
from radloom.learning.dataset import in_blocks
from radloom.learning.feature_sets import NETWORK, Configuration, named, table_rows
from radloom.learning.finder.findings import Finding
from radloom.learning.learners import LEARNERS
from radloom.learning.outcome import Outcomes
from radloom.learning.selection import CLINICAL, MAJORITY, SELECTED
from radloom.learning.settings import NAMED, Table
from radloom.notes import Note, is_synthetic
from radloom.results.job import Job
from radloom.scoring.characteristics import characteristics
from radloom.scoring.differences import differences
from radloom.scoring.hits import judge_maps, unseen_marks
from radloom.scoring.measures import with_intervals
from radloom.scoring.scoreboard import Scoreboard
from radloom.scoring.scores import Score
from radloom.scoring.usefulness import usefulness
from radloom.scoring.verdict import judge
from radloom.spreadsheet import Row, rows_to_csv
from radloom.study import looking
from radloom.study.findings import ScoreFindings
from radloom.study.outcomes import pack
from radloom.study.samples import Copy, list_copies
from radloom.study.study import Study
from radloom.wording import count


def run(job: Job) -> None:
    study = Study(job)
    outcomes = {name: study.outcomes(name) for name in study.fitted}
    said = {name: study.decided(each.folds) for name, each in outcomes.items()}
    board = Scoreboard.of_study(study.labels, study.folds, list(study.configurations), said, study.settings)
    patients = study.patients
    by_patient = board.by_patient(patients) if patients and patients.have_several_images else None
    copies = list_copies(study.samples)
    asked_for = {
        title: board.table(table)
        for title, table in study.settings.tables.items()
        if table_rows(table, board.candidates)
    }
    findings = ScoreFindings(
        verdict=judge(board, study.known, by_patient, study.sites if study.design.scheme != "site" else None),
        groups=int(study.labels.groups.max()) + 1,
        resamples=board.weights.shape[1] - 1,
        summary=board.summary(),
        breakdowns=_breakdowns(study, board, by_patient),
        tables=_beside_the_network(board) | _sweeps(study, board, outcomes) | asked_for,
        overview=[board.overview(title, table) for title, table in asked_for.items()],
        differences=differences(study.with_features(named(study.columns)), study.training_rows),
        usefulness=usefulness(board),
        characteristics=characteristics(study.covariates, study.cases, study.labels)
        if study.covariates
        else [],
        unit=study.known.unit,
    )
    if study.tiled:
        _add_maps(study, board, findings)
    elif job.plan.finds and any(sample.facts and sample.facts.slices == 1 for sample in study.samples):
        volumes = [sample.case for sample in study.samples if sample.facts and sample.facts.slices > 1]
        findings.verdict.warnings += warn_about(
            volumes, "findings", "The finder did not run, since these are volumes"
        )
    if conflicts := sum(copy.labels_conflict for copy in copies):
        text = (
            f"Copies of one picture have different labels: {count(conflicts, 'image')} in metrics/copies.csv."
        )
        findings.verdict.warnings.append(Note("copies", text, "warning"))
    if study.settings.export_features:
        _export_features(study)

    _write_metrics(job, board, findings)
    for title, rows in _optional_tables(board, findings, copies).items():
        if rows:
            job.write(job.root / f"metrics/{title}.csv", rows_to_csv(rows))
    header = ["image_id", "classifier", "feature_set", "repeat", "fold", "label", "predicted"]
    header += [f"probability_{name}" for name in study.labels.classes]
    job.write_csv(job.output("predictions"), header, _predictions(study, board))
    with job.writing(job.output("selected")) as path:
        npz.write(path, pack(Outcomes(board.outcomes[SELECTED])))
    job.write(job.output("score_findings"), typed_json.dump(findings, ScoreFindings))


def _export_features(study: Study) -> None:
    values = (row for block in in_blocks(study.with_features(study.columns)) for row in block.features)
    rows = ((case.image_id, case.label, *row.tolist()) for case, row in zip(study.cases, values, strict=True))
    header = ("image_id", "label", *study.columns)
    study.job.write_csv(study.job.root / "metrics/feature_values.csv", header, rows)


def _add_maps(study: Study, board: Scoreboard, findings: ScoreFindings) -> None:
    looked = looking.look_at_all(study)
    rows = (
        (study.cases[row].image_id, rank, *finding)
        for row, image in looked.items()
        for rank, finding in enumerate(image.findings, 1)
    )
    study.job.write_csv(study.job.root / "findings.csv", ("image_id", "rank", *Finding._fields), rows)
    findings.maps = looking.judge(study, looked)
    auc = with_intervals(board.measure(study.decided(study.outcomes(looking.CONFIGURATION).folds)))["auc"]
    findings.verdict.warnings.append(judge_maps(findings.maps.hits, auc.low > 0.5))
    findings.verdict.warnings += unseen_marks(list(looked.values()))


def _beside_the_network(board: Scoreboard) -> dict[str, list[Score]]:
    """The named features, the network and both, each under the same classifiers."""
    both = [name.classifier for name in board.candidates if name.feature_set == NETWORK]
    tables = [Table(feature_sets=[NAMED, NETWORK, "all"], classifier=name, baseline=NAMED) for name in both]
    rows = [row for table in tables for row in board.table(table) if row.configuration != SELECTED]
    return {NETWORK: rows} if any(row.configuration.feature_set == NAMED for row in rows) else {}


def _breakdowns(study: Study, board: Scoreboard, by_patient: Scoreboard | None) -> dict[str, list[Score]]:
    at_sites = list(board.outcomes) if study.design.scheme == "site" else board.headlines
    found = {
        "patients": list(map(by_patient.row, by_patient.outcomes)) if by_patient else [],
        "classes": board.by_class(list(board.outcomes)) if len(study.labels.classes) > 2 else [],
        "sites": board.by_site(study.sites, at_sites) if study.known.sites else [],
        "gain": [Score(SELECTED, board.change(SELECTED, CLINICAL))] if study.covariates else [],
    }
    return {title: scores for title, scores in found.items() if scores}


def _sweeps(
    study: Study, board: Scoreboard, outcomes: Mapping[Configuration, Outcomes]
) -> dict[str, list[Score]]:
    return {
        f"{name.classifier}_{sweep.parameter}": [
            Score(name, with_intervals(board.measure(study.decided(folds))), {sweep.parameter: value})
            for value, folds in each.swept.items()
        ]
        for name, each in outcomes.items()
        if name in board.candidates and each.swept and (sweep := LEARNERS[name.classifier].sweep)
    }


def _write_metrics(job: Job, board: Scoreboard, findings: ScoreFindings) -> None:
    summary, notes = _cells(findings.summary), findings.verdict.warnings
    if is_synthetic(job.plan.notes):
        summary, notes = [row | {"cohort": "synthetic"} for row in summary], [*notes, demo.NOTE]
    lines = [findings.verdict.text, *(note.text for note in notes)]
    job.write(job.output("verdict"), "".join(f"{line}\n" for line in lines).encode())
    job.write(job.output("summary"), rows_to_csv(summary))
    job.write(job.output("comparison"), rows_to_csv(_cells(board.comparison())))
    job.write(job.output("differences"), rows_to_csv([item.cells() for item in findings.differences]))


def _optional_tables(board: Scoreboard, findings: ScoreFindings, copies: list[Copy]) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = defaultdict(list)
    for name in board.outcomes:
        tables[name.classifier] += board.by_fold(name)
    tables["copies"] = [copy._asdict() for copy in copies]
    if findings.maps:
        tables["hits"] = [hits.cells() for hits in findings.maps.hits]
        tables["froc"] = [point._asdict() for point in findings.maps.froc]
    tables["operating_point"] = _cells(findings.usefulness.operating_points)
    tables["calibration"] = _cells(findings.usefulness.calibration)
    tables["decision_curve"] = curve.cells() if (curve := findings.usefulness.decision_curve) else []
    tables["covariates"] = findings.characteristics
    tables["tables_compared"] = [line.cells() for line in findings.overview]
    tables |= {title: _cells(scores) for title, scores in findings.breakdowns.items()}
    return tables | {f"tables/{title}": _cells(scores) for title, scores in findings.tables.items()}


def _cells(scores: Sequence[Score]) -> list[Row]:
    return [score.cells() for score in scores]


def _predictions(study: Study, board: Scoreboard) -> Iterator[tuple[object, ...]]:
    ids, classes = (
        np.array([case.image_id for case in study.cases], object),
        np.array(study.labels.classes, object),
    )
    for name, outcomes in board.outcomes.items():
        if name == MAJORITY:
            continue
        for fold, outcome in zip(study.folds, outcomes, strict=True):
            actual, called = classes[study.labels.y[fold.test]], classes[outcome.predicted]
            for image, *said, scores in zip(
                ids[fold.test], actual, called, outcome.probabilities.tolist(), strict=True
            ):
                yield image, *name, fold.repeat, fold.number, *said, *scores
