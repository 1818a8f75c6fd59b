"""The images that the report shows."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from radloom.base import Array, Record
from radloom.errors import RadloomError
from radloom.evaluation.scoring.measures import Scored
from radloom.features.frames import shrink
from radloom.images.preprocess import preprocess
from radloom.report.figures import pictures
from radloom.steps.job import Job
from radloom.steps.preprocess import read_pictures
from radloom.steps.study import Study
from radloom.store import artifacts, atomic, shard_tables
from radloom.store.plan import EXAMPLES

MOST_CLASSES, MOST_CARDS = 4, 12


def one_per_class(study: Study) -> dict[str, Record]:
    """Each class's middle image: the first is often the empty end of a scan."""
    members = defaultdict(list)
    for row in study.samples:
        members[row["label"]].append(row)
    return {name: members[name][len(members[name]) // 2] for name in study.labels.classes[:MOST_CLASSES]}


def working_plane(job: Job, sample: Record) -> pictures.Plane:
    key = Path(sample["array"]).stem
    about = artifacts.read_description(job.root, key)
    if not (arrays := about and artifacts.read_array(job.root, key, about)):
        raise RadloomError(f"{sample['array']} was altered. Run `radloom verify`, then this command again.")
    return pictures.one_plane(*arrays)


def stages(job: Job, sample: Record) -> dict[str, Array]:
    """An image after each preprocessing step. These are cached, so that a new evaluation reads no image."""
    key = Path(sample["array"]).stem
    path = f"{EXAMPLES}/{key}.npz"
    if not atomic.holds_arrays(job.root / path):
        entries = (entry for name in job.plan.shards for entry in shard_tables.read_entries(job.root, name))
        entry, seen = next(entry for entry in entries if entry["array_key"] == key), {}

        def keep(step: str, image: Array, mask: Array | None) -> None:
            seen[step] = shrink(np.ascontiguousarray(pictures.one_plane(image, mask)[0]), pictures.SIDE)

        picture, masks = read_pictures(entry["paths"], entry["hashes"])
        preprocess(picture, masks, job.settings.preprocess, job.settings.mask_label, keep)
        atomic.write_arrays(job.root / path, seen)
    job.vouch_for(path)
    with np.load(job.root / path) as file:
        return dict(file)


def galleries(study: Study, parts: Sequence[Scored]) -> list[Record]:
    job, samples = study.job, {row["image_id"]: row for row in study.samples}

    def gallery(title: str, caption: str, remarks: dict[str, str]) -> Record:
        shown = job.plan.shards and job.settings.report.thumbnails
        cards = [
            {"image_id": name, "remark": remarks[name]}
            | {"jpeg": shown and pictures.thumbnail(working_plane(job, samples[name])[0])}
            for name in list(remarks)[:MOST_CARDS]
        ]
        return {"title": title, "caption": caption, "cards": cards, "total": len(remarks)}

    found = [
        gallery(
            "The most confident mistakes",
            "The chosen configuration was most sure of these, and wrong. "
            "Look for wrong labels and odd images.",
            _mistakes(study, parts),
        ),
        gallery(
            "Outliers",
            "Their features lie far from the rest of the cohort's. Look for failed scans and other anatomy.",
            {name: f"Labelled {samples[name]['label']}" for name in job.findings("model")["outliers"]},
        ),
    ]
    if job.plan.shards or study.copies():
        caption = (
            "These show the same picture as another image, conflicts first. All are in `metrics/copies.csv`."
        )
        found.append(gallery("Copies", caption, _copies(study)))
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
        study.samples[at][
            "image_id"
        ]: f"Labelled {study.samples[at]['label']}, but given {own[at]:.2f} for it"
        for at in np.argsort(own, kind="stable").tolist()
        if 2 * wrong[at] > times[at]
    }


def _copies(study: Study) -> dict[str, str]:
    copies = sorted(study.copies(), key=lambda row: not row["labels_conflict"])
    return {
        row["image_id"]: f"Labelled {row['label']}; "
        + ("the first of its copies" if row["picture"] == row["image_id"] else f"a copy of {row['picture']}")
        for row in copies
    }
