"""What a saved model records of its study: how its images were measured, and which they were."""

import base64
from collections import defaultdict
from pathlib import Path

from radloom import probes
from radloom.cache import sketches
from radloom.cache.paths import array_path
from radloom.cache.shards import read_cohort
from radloom.cohort.likenesses import Likenesses, Picture, own_names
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
    cohort = read_cohort(job.input("cohort"))
    planned = {case.image_id: (case.ties, addresses) for case, addresses in cohort}
    stated = "patient" in job.plan.roles or job.settings.patient != "auto"
    names = dict(zip(planned, own_names([case for case, _ in cohort], stated), strict=True))
    groups_of = defaultdict(set)
    for sample in (*study.samples, *study.teachers):
        for token in planned[sample.case.image_id][0].tokens:
            groups_of[token].add(sample.group)
    scans = []
    for sample in samples:
        ties, addresses = planned[sample.case.image_id]
        # A token that several groups share is a placeholder.
        sample.case.ties.tokens = [token for token in ties.tokens if len(groups_of[token]) == 1]
        keys = {address.part.scan: address.sketch_key for address in addresses}
        scans.append([_picture(study, scan, keys[name]) for name, scan in sample.scans.items()])
    cases = [sample.case for sample in samples]
    return Likenesses.of_scans(cases, scans, [names[case.image_id] for case in cases])


def _picture(study: Study, scan: Sample, sketch_key: str) -> Picture:
    sketch = sketches.read(study.job.root, sketch_key) if sketch_key else None
    if sketch_key and sketch is None:
        raise RadloomError(f"{array_path(sketch_key, 'sketch')} is damaged. Delete it, and run again.")
    return Picture(
        "" if scan.facts and scan.facts.blank else scan.sha256, thumbnails(study, [scan])[0], sketch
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
        covariates=study.trained_covariates,
        by_patient=bool(study.patients) or not study.known.patients,
    )
    if job.plan.shards:
        _add_features(record, study)
    return record


def _add_features(record: About, study: Study) -> None:
    """How a new image is measured. A plugin or network that the model does not use is not asked for again."""
    settings, masked = study.job.settings, record.masked
    record.parts = study.job.plan.parts
    extractor = Extractor(settings.features, masked)
    needed = extractor.families_behind(record.features)
    first = {name: scan.facts for sample in study.samples[::-1] for name, scan in sample.scans.items()}
    used = [extractor.families[name] for name in needed]
    units = {
        name: units_of(facts, settings.preprocess, masked, used) for name, facts in first.items() if facts
    }
    record.units, record.scan_units = units.pop("", {}), units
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
