"""One learner on each of its feature sets, over every fold. Fits are cached by what went into them."""

from collections.abc import Callable
from functools import partial

from radloom.base import Array
from radloom.cache import npz
from radloom.cache.code import behind
from radloom.cache.paths import FITS
from radloom.digests import digest, sha256
from radloom.learning.dataset import Cases, in_blocks
from radloom.learning.feature_sets import NO_SET, OF_NETWORK, Configuration, expand
from radloom.learning.learners import LEARNERS, needs_tiles
from radloom.learning.outcome import Outcomes, average
from radloom.learning.selection import parts_of
from radloom.learning.settings import TILES
from radloom.parallel import parallel_map
from radloom.results.job import Job
from radloom.study.outcomes import pack, prefix_of, unpack
from radloom.study.pictures import Pictures, fold_prefix
from radloom.study.study import Study


def run(job: Job) -> None:
    study, name = Study(job), job.wildcard
    learner = LEARNERS[name]
    items = study.settings.jobs().get(name, []) if study.tiled or not needs_tiles(name) else []
    sets = {title: columns for item in items for title, columns in expand(item, study.columns).items()}
    # A table without sites leaves `metadata` nothing to see.
    if learner.baseline and learner.sees(study.dataset([])).size:
        sets = {NO_SET: []}
    arrays: dict[str, Array] = {}
    if learner.finds:
        arrays, sets = _fit_finder(study) if sets else {}, {}
    for at, (title, columns) in enumerate(sets.items()):
        if learner.members:
            outcomes = _average(study, Configuration(name, title))
        else:
            outcomes = _fit(study, name, study.with_features(columns), sweep=at == 0)
        arrays |= pack(outcomes, prefix_of(title))
    with job.writing(job.output("outcomes")) as path:
        npz.write(path, arrays)


def _cached(study: Study, name: str, seen: object, make: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    """`seen` stands for what the learner is given besides labels and folds, and for its code."""
    arrays = (study.labels.y, study.labels.groups, study.design.assignment)
    key = digest(
        name,
        seen,
        [sha256(array.data) for array in arrays],
        study.design.scheme,
        study.settings.for_fitting(name),
        behind("learning/splits.py", "study/outcomes.py").key(),
    )
    study.job.receipt.cached.append(path := f"{FITS}/{key}.npz")
    if not (stored := npz.read(study.job.root / path)):
        npz.write(study.job.root / path, stored := make())
    return stored


def _fit(study: Study, name: str, dataset: Cases, sweep: bool) -> Outcomes:
    def make() -> dict[str, Array]:
        from radloom.learning.fitting import evaluate  # scikit-learn takes over a second to load

        on_fold = partial(evaluate, name, dataset, study.settings, sweep)
        return pack(Outcomes.joined(list(parallel_map(on_fold, study.fitted_folds, study.job.threads))))

    values = [(sha256(X.data), X.shape) for X in map(LEARNERS[name].sees, in_blocks(dataset))]
    of_network = list(filter(OF_NETWORK.fullmatch, dataset.columns))
    sites = study.sites.tolist() if study.settings.harmonise else []
    seen = values, of_network, sites, sweep, behind("learning/fitting.py").key()
    return unpack(_cached(study, name, seen, make))


def _fit_finder(study: Study) -> dict[str, Array]:
    """Its outcomes, and each fold's finder, from which later steps draw the maps."""
    pictures = Pictures(study)

    def make() -> dict[str, Array]:
        from radloom.learning.finder.fitting import evaluate

        on_fold = partial(evaluate, pictures.dataset(), study.settings)
        outcomes, finders = zip(*parallel_map(on_fold, study.fitted_folds, study.job.threads), strict=True)
        arrays = pack(Outcomes(list(outcomes)), prefix_of(TILES))
        for at, finder in enumerate(finders):
            arrays |= finder.to_arrays(fold_prefix(at))
        return arrays

    return _cached(
        study, study.job.wildcard, (pictures.key(), behind("learning/finder/fitting.py").key()), make
    )


def _average(study: Study, name: Configuration) -> Outcomes:
    by_fold = zip(study.fitted_folds, *(study.outcomes(part).folds for part in parts_of(name)), strict=True)
    return Outcomes([average(outcomes, study.labels, fold, study.settings) for fold, *outcomes in by_fold])
