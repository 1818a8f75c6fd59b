"""What a saved model records of its study: how its images were measured, and which they were."""

import base64
from collections import defaultdict
from pathlib import Path

from radloom import probes, typed_json
from radloom.cache import sketches
from radloom.cache.paths import array_path
from radloom.cache.shards import AddressedCases
from radloom.cohort.recognising import Likenesses, own_names
from radloom.errors import RadloomError
from radloom.features.extractor import Extractor
from radloom.images.preprocess import THUMBNAIL
from radloom.learning.about import SETTINGS, About
from radloom.learning.feature_sets import NETWORK, Configuration
from radloom.notes import is_synthetic
from radloom.study.run import library_versions
from radloom.study.samples import Sample
from radloom.study.study import Study
from radloom.units import units_of


def thumbnails(study: Study, samples: list[Sample]) -> list[bytes]:
    """None for a feature table."""
    described = (study.descriptions[sample.array_key] for sample in samples if sample.array)
    return [base64.b64decode(each.thumbnail) if each else bytes(THUMBNAIL**2) for each in described]


def likenesses(study: Study, samples: list[Sample]) -> Likenesses:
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
        thumbnails(study, samples),
        sketched,
        [names[sample.case.image_id] for sample in samples],
    )


def about(study: Study, best: Configuration, columns: list[str]) -> About:
    job = study.job
    record = About(
        *best,
        columns,
        job.settings.model_dump(mode="json", include=SETTINGS - {"features"}),
        job.plan.masked,
        bool(job.plan.shards),
        is_synthetic(job.plan.notes),
        library_versions(job),
        roles=job.plan.roles or study.table_findings.roles,
        covariates=study.covariates,
    )
    if job.plan.shards:
        _add_features(record, study)
    return record


def _add_features(record: About, study: Study) -> None:
    """How a new image is measured. A plugin or network that the model does not use is not asked for again."""
    settings, masked, facts = study.job.settings, record.masked, study.samples[0].facts
    assert facts
    extractor = Extractor(settings.features, masked)
    needed = extractor.families_behind(record.columns)
    record.units = units_of(facts, settings.preprocess, masked, [extractor.families[name] for name in needed])
    plugins = [Path(path).stem for path in settings.features.plugins]
    record.plugins = [name for name in plugins if name in needed]
    left_out = {"plugins", *(name for name in plugins if name not in needed)}
    if study.tiled or (settings.network and NETWORK in needed):
        record.network_sha256 = study.job.plan.network_sha256
        record.tile_probe = probes.measure_tiles(settings, masked)
    if settings.network and not record.network_sha256:
        left_out.add(NETWORK)
    families = [name for name in extractor.families if name not in left_out]
    record.settings["features"] = settings.features.model_dump(mode="json", exclude=left_out) | {
        "families": [*families]
    }
    kinds = sorted({each.kind for each in study.descriptions.values() if each})
    record.probes = {
        kind: probes.measure_probe(kind, settings, masked, record.probed_columns) for kind in kinds
    }
