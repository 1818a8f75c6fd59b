"""One learner on each of its feature sets, over every fold. Fits are cached by what went into them."""

from functools import partial

from radloom.base import Array
from radloom.cache import npz
from radloom.cache.code import behind
from radloom.cache.paths import FITS
from radloom.digests import digest, sha256
from radloom.learning.dataset import Dataset
from radloom.learning.feature_sets import NO_SET, Configuration, expand
from radloom.learning.learners import LEARNERS
from radloom.learning.outcome import Outcomes, average
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.study.outcomes import pack, prefix_of, unpack
from radloom.study.study import Study


def run(job: Job) -> None:
    study, name = Study(job), job.wildcard
    learner = LEARNERS[name]
    items = study.settings.jobs().get(name, [])
    sets = {title: columns for item in items for title, columns in expand(item, study.columns).items()}
    if learner.baseline and study.known.baseline:  # a table without sites leaves it nothing to see
        sets = {NO_SET: []}
    arrays: dict[str, Array] = {}
    for at, (title, columns) in enumerate(sets.items()):
        if learner.members:
            outcomes = _average(study, learner.members, title)
        else:
            outcomes = _fit(study, name, study.dataset(columns), sweep=at == 0)
        arrays |= pack(outcomes, prefix_of(title))
    with job.writing(job.output("outcomes")) as path:
        npz.write(path, arrays)


def _fit(study: Study, name: str, dataset: Dataset, sweep: bool) -> Outcomes:
    job, seen = study.job, LEARNERS[name].sees(dataset)
    arrays = (seen, dataset.labels.y, dataset.labels.groups, study.design.assignment)
    code = behind("learning/fitting.py", "learning/splits.py", "study/outcomes.py").key()
    key = digest(
        name,
        [sha256(array.data) for array in arrays],
        seen.shape,
        study.design.scheme,
        study.settings.for_fitting(name),
        sweep,
        code,
    )
    job.receipt.cached.append(path := f"{FITS}/{key}.npz")
    if stored := npz.read(job.root / path):
        return unpack(stored)
    from radloom.learning.fitting import evaluate  # scikit-learn takes over a second to load

    on_fold = partial(evaluate, name, dataset, study.settings, sweep)
    outcomes = Outcomes.joined(list(parallel_map(on_fold, study.folds, job.threads)))
    npz.write(job.root / path, pack(outcomes))
    return outcomes


def _average(study: Study, members: tuple[str, ...], feature_set: str) -> Outcomes:
    each = [study.outcomes(Configuration(member, feature_set)).folds for member in members]
    by_fold = zip(study.folds, *each, strict=True)
    return Outcomes([average(outcomes, study.labels, fold, study.settings) for fold, *outcomes in by_fold])
