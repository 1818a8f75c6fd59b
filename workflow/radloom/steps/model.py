"""The best configuration to model/, and what it relies on to metrics/importance.csv."""

import base64
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from radloom import probes, typed_json
from radloom.cache import arrays, sketches
from radloom.cache.paths import array_path
from radloom.cache.shards import AddressedCases
from radloom.cohort.recognising import Likenesses, own_names
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.images.preprocess import THUMBNAIL
from radloom.learning import saved_model
from radloom.learning.dataset import Dataset
from radloom.learning.feature_sets import NETWORK, Configuration
from radloom.learning.finder import fitting as finder_fitting
from radloom.learning.finder.model import Finder
from radloom.learning.folds import Fold, training_fold
from radloom.learning.learners import needs_tiles
from radloom.learning.model import Model
from radloom.learning.novelty import Novelty
from radloom.notes import is_synthetic
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.scoring import importance
from radloom.scoring.scores import Importance
from radloom.spreadsheet import to_csv
from radloom.study.findings import ModelFindings, ScoreFindings
from radloom.study.pictures import Pictures
from radloom.study.run import library_versions
from radloom.study.samples import Sample
from radloom.study.study import Study
from radloom.units import units_of

IMPORTANCE_FOLDS = 5
OUTLIER = 3.5  # interquartile ranges above the median: about Tukey's far fence
OUTPUT_OF = {"model.json": "about", "pipelines.skops": "pipelines", "training.npz": "training"}


def run(job: Job) -> None:
    study, best = Study(job), typed_json.read(job.input("score_findings"), ScoreFindings).best
    dataset, rows = study.dataset(study.configurations[best]), study.training_rows
    if study.design.scheme == "holdout":  # the model that was scored is the one that is saved
        folds = study.folds
    else:
        everything = training_fold(0, 0, rows, rows[:0], study.labels, 5, study.settings.seed)
        folds = [everything, *study.folds[:IMPORTANCE_FOLDS]]
    fitted = list(
        parallel_map(partial(_fit, study, best.classifier, dataset), list(enumerate(folds)), job.threads)
    )
    model = fitted[0][0]
    assert model

    teachers = Pictures(study).teaching if study.tiled else []
    teachers = [each for each in teachers if study.design.scheme != "holdout" or each.case.split != "test"]
    everyone = [*study.samples, *teachers]
    described = [arrays.read_description(job.root, sample.array_key) for sample in everyone if sample.array]
    thumbnails = [base64.b64decode(about.thumbnail) if about else bytes(THUMBNAIL**2) for about in described]
    about = _about(study, best, dataset.columns, {about.kind for about in described if about})
    seen = [*rows.tolist(), *range(len(study.samples), len(everyone))]
    likenesses = _likenesses(
        study, [everyone[at] for at in seen], [thumbnails[at] for at in seen if thumbnails]
    )
    for name, data in saved_model.dump(model, about, dataset, rows, likenesses):
        job.write(job.output(OUTPUT_OF[name]), data)

    small, groups = (
        Likenesses.of(study.cases, thumbnails=thumbnails[: len(study.cases)]).thumbnails,
        study.labels.groups,
    )
    scores = Novelty(dataset.features[rows], small[rows], groups[rows]).scores(
        dataset.features, small, groups
    )
    unusual = [at for at in np.argsort(-scores, kind="stable").tolist() if scores[at] > OUTLIER]
    findings = ModelFindings(
        importance.average([found for _, found in fitted]), [study.cases[at].image_id for at in unusual]
    )
    job.write(job.output("importance"), to_csv(Importance._fields, findings.importance))
    job.write(job.output("model_findings"), typed_json.dump(findings, ModelFindings))


def _fit(
    study: Study, classifier: str, dataset: Dataset, numbered: tuple[int, Fold]
) -> tuple[Model | None, list[Importance]]:
    """Only the first fold's model is sent back."""
    at, fold = numbered
    model = Model.fit(classifier, dataset, fold, study.settings)
    found = importance.permute(model, dataset, fold) if len(fold.test) and model.members else []
    if at == 0 and study.tiled:
        model.finder, model.finder_votes = _finder(study, fold), needs_tiles(classifier)
    return model if at == 0 else None, found


def _finder(study: Study, fold: Fold) -> Finder:
    pictures = Pictures(study)
    if study.design.scheme == "holdout":
        return pictures.finders[0]
    return finder_fitting.fit(pictures.dataset(), fold, study.settings)[0]


def _likenesses(study: Study, samples: list[Sample], thumbnails: list[bytes]) -> Likenesses:
    job = study.job
    if not job.plan.shards:
        return Likenesses.of([sample.case for sample in samples])
    cohort = typed_json.read(job.input("cohort"), AddressedCases)
    planned = {case.image_id: (case.ties, address) for case, (address,) in cohort}
    stated = "patient" in job.plan.roles or job.settings.patient != "auto"
    names = dict(zip(planned, own_names([case for case, _ in cohort], stated), strict=True))
    groups_of = defaultdict(set)
    for sample in (*study.samples, *study.teachers):
        for token in planned[sample.case.image_id][0].tokens:
            groups_of[token].add(sample.group)
    hashes, sketched = [], []
    for sample in samples:
        ties, address = planned[sample.case.image_id]
        # A token that several groups share is a placeholder.
        sample.case.ties.tokens = [token for token in ties.tokens if len(groups_of[token]) == 1]
        hashes.append("" if sample.facts and sample.facts.blank else sample.sha256)
        if address.sketch_key:
            if (found := sketches.read(job.root, address.sketch_key)) is None:
                raise RadloomError(
                    f"{array_path(address.sketch_key, 'sketch')} is damaged. Delete it, and run again."
                )
            sketched.append(found)
    return Likenesses.of(
        [sample.case for sample in samples],
        hashes,
        thumbnails,
        sketched,
        [names[sample.case.image_id] for sample in samples],
    )


def _about(study: Study, best: Configuration, columns: list[str], kinds: set[str]) -> saved_model.About:
    job, settings = study.job, study.job.settings
    kept = settings.model_dump(mode="json", include=saved_model.SETTINGS - {"features"})
    about = saved_model.About(
        *best,
        columns,
        kept,
        job.plan.masked,
        bool(job.plan.shards),
        is_synthetic(job.plan.notes),
        library_versions(job),
    )
    about.roles = job.plan.roles or study.table_findings.roles
    if job.plan.shards:
        extractor = Extractor(settings.features, job.plan.masked)
        needed = extractor.families_behind(columns)
        facts = study.samples[0].facts
        assert facts
        about.units = units_of(
            facts, settings.preprocess, job.plan.masked, [extractor.families[name] for name in needed]
        )
        plugins = [Path(path).stem for path in settings.features.plugins]
        about.plugins = [name for name in plugins if name in needed]
        left_out = {"plugins", *(name for name in plugins if name not in needed)}
        has_network = bool(settings.network) and (study.tiled or NETWORK in needed)
        if not has_network:
            left_out |= {NETWORK, "network_precision"}
        if has_network or study.tiled:
            about.network_sha256 = job.plan.network_sha256
            about.tile_probe = probes.measure_tiles(settings, job.plan.masked)
        families = [name for name in extractor.families if name not in left_out]
        kept["features"] = settings.features.model_dump(mode="json", exclude=left_out) | {
            "families": families
        }
        about.settings = kept
        about.probes = {
            kind: probes.measure_probe(kind, settings, job.plan.masked, about.probed_columns)
            for kind in sorted(kinds)
        }
    return about
