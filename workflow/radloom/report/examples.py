"""The images that the report shows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from radloom.base import Array
from radloom.cache import arrays, measuring, npz
from radloom.cache.paths import EXAMPLES, array_path
from radloom.cache.shards import Task, read_cohort
from radloom.errors import RadloomError
from radloom.features.frames import shrink
from radloom.images.image import Image
from radloom.images.intensity import for_display
from radloom.report.figures import pictures, planes
from radloom.report.figures.style import Figure
from radloom.report.page import Card, Gallery
from radloom.results.job import Job
from radloom.scoring.measures import Scored
from radloom.study.samples import Copy, Sample, list_copies
from radloom.study.study import Study

MOST_CLASSES, MOST_CARDS, MOST_PARTS = 4, 12, 8


def shows_images(job: Job) -> bool:
    return bool(job.plan.shards) and job.settings.report.thumbnails


def one_per_class(study: Study) -> dict[str, Sample]:
    """Each class's middle image: the first is often the empty end of a scan. Whole cases come first."""
    if not shows_images(study.job):
        return {}
    members = defaultdict(list)
    for sample in study.samples:
        members[sample.case.label].append(sample)
    whole = {
        name: [each for each in own if len(each.measured) >= len(each.parts)] or own
        for name, own in members.items()
    }
    return {name: whole[name][len(whole[name]) // 2] for name in study.labels.classes[:MOST_CLASSES]}


def each_part(job: Job, shown: Mapping[str, Sample]) -> Figure | None:
    """Where cases have several scans, channels or regions."""
    if not (parts := [each.part for each in next(iter(shown.values())).parts][:MOST_PARTS]):
        return None
    seen = {
        label: {each.part: working_plane(job, each) for each in sample.measured if each.part in parts}
        for label, sample in shown.items()
    }
    return pictures.parts(parts, seen)


def _working(job: Job, sample: Sample) -> tuple[Image, Array | None]:
    key = sample.array_key
    about = arrays.read_description(job.root, key)
    if not (working := about and arrays.read(job.root, key, about)):
        raise RadloomError(f"{array_path(key)} was altered. Run `radloom verify`, then this command again.")
    return working


def working_plane(job: Job, sample: Sample) -> pictures.Plane:
    image, mask = _working(job, sample)
    return pictures.one_plane(for_display(image), mask)


def three_planes(job: Job, shown: Mapping[str, Sample]) -> Figure | None:
    """Of those examples that are volumes."""
    working = {label: _working(job, sample) for label, sample in shown.items()}
    if not (volumes := {label: pair for label, pair in working.items() if len(pair[0].values) > 1}):
        return None
    return planes.figure(
        {label: planes.cuts(image, for_display(image), mask) for label, (image, mask) in volumes.items()},
        placed=all(image.geometry == "position" for image, _ in volumes.values()),
        in_millimetres=all(image.spacing for image, _ in volumes.values()),
    )


def _card(job: Job, sample: Sample) -> bytes:
    image, mask = _working(job, sample)
    grey = for_display(image)
    if len(grey) > 1:
        return planes.card(planes.cuts(image, grey, mask))
    return pictures.thumbnail(grey[0])


def stages(job: Job, sample: Sample) -> dict[str, Array]:
    """An image after each preprocessing step. These are cached, so that a new evaluation reads no image."""
    path = job.root / EXAMPLES / f"{sample.array_key}.npz"
    if seen := npz.read(path):
        return seen

    def keep(step: str, values: Array, mask: Array | None) -> None:
        seen[step] = shrink(np.ascontiguousarray(pictures.one_plane(values, mask)[0]), pictures.SIDE)

    cohort = read_cohort(job.input("cohort"))
    case, addresses = next(pair for pair in cohort if pair[0].image_id == sample.case.image_id)
    address = next(each for each in addresses if each.array_key == sample.array_key)
    measuring.prepare(Task(case.scan(address.part.scan), address, []), job.plan.source, job.settings, keep)
    npz.write(path, seen)
    return seen


def galleries(study: Study, parts: Sequence[Scored], outliers: list[str]) -> list[Gallery]:
    job, samples = study.job, {sample.case.image_id: sample for sample in study.samples}

    def gallery(title: str, caption: str, remarks: dict[str, str]) -> Gallery:
        cards = [Card(name, remark) for name, remark in list(remarks.items())[:MOST_CARDS]]
        for card in cards if shows_images(job) else ():
            card.jpeg = _card(job, samples[card.image_id])
        return Gallery(title, caption, cards, len(remarks))

    found = [
        gallery(
            "The most confident mistakes",
            "The selected model was most sure of these, and wrong. Look for wrong labels and odd images.",
            _mistakes(study, parts),
        ),
        gallery(
            "Outliers",
            "Their features lie far from the rest of the cohort's. Look for failed scans and other anatomy.",
            {name: f"Labelled {samples[name].case.label}" for name in outliers},
        ),
    ]
    if (copies := list_copies(study.samples)) or job.plan.shards:
        caption = (
            "These show the same picture as another image, conflicts first. All are in `metrics/copies.csv`."
        )
        found.append(gallery("Copies", caption, _copies(copies)))
    return found


def _mistakes(study: Study, parts: Sequence[Scored]) -> dict[str, str]:
    """Images that were called wrongly in most repeats, the least likely label first."""
    labels = study.labels
    sums, wrong, times = np.zeros((len(labels.y), len(labels.classes))), *np.zeros((2, len(labels.y)))
    for part in parts:
        sums[part.rows] += part.probabilities
        wrong[part.rows] += part.predicted != labels.y[part.rows]
        times[part.rows] += 1
    own = sums[np.arange(len(sums)), labels.y] / times.clip(1)
    return {
        study.cases[at].image_id: f"Labelled {study.cases[at].label}, but given {own[at]:.2f} for it"
        for at in np.argsort(own, kind="stable").tolist()
        if 2 * wrong[at] > times[at]
    }


def _copies(copies: list[Copy]) -> dict[str, str]:
    return {
        copy.image_id: f"Labelled {copy.label}; "
        + ("the first of its copies" if copy.picture == copy.image_id else f"a copy of {copy.picture}")
        for copy in sorted(copies, key=lambda copy: not copy.labels_conflict)
    }
