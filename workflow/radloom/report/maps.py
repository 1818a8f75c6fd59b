"""The report's section on where the finder looked."""

import io

from radloom.features.tiles.frame import resample
from radloom.report import examples
from radloom.report.figures.scores import froc
from radloom.report.overlay import overlay
from radloom.report.page import Card, Drawn, Gallery, Maps
from radloom.spreadsheet import Row
from radloom.study.findings import MapFindings
from radloom.study.pictures import Pictures
from radloom.study.study import Study
from radloom.wording import count

SIDE = 300


def section(study: Study, found: MapFindings) -> Maps:
    pictures = Pictures(study)

    def gallery(title: str, caption: str, rows: list[int], total: int) -> Gallery:
        return Gallery(title, caption, [_card(study, pictures, row) for row in rows], total)

    spread = "They run from the highest score to the lowest, at even steps."
    if found.hits:
        right, wrong = "The top finding lies in a mark.", "The top finding lies outside the marks."
    else:
        right, wrong = (
            "Abnormal images that the finder called rightly.",
            "Abnormal images that it called wrongly.",
        )
    galleries = [
        gallery("Found", f"{right} {spread}", found.right, found.right_in_all),
        gallery("Missed", f"{wrong} {spread}", found.wrong, found.wrong_in_all),
    ]
    if found.false_alarms:
        caption = f"The images labelled {' or '.join(found.normal_classes)} that have the strongest findings."
        galleries.append(gallery("False alarms", caption, found.false_alarms, len(found.false_alarms)))
    table: list[Row] = [
        {
            "Class": hits.label,
            "Marked images": hits.images,
            "Top finding in a mark": f"{hits.rate.value:.0%}",
            "95% interval": f"{hits.rate.low:.0%} to {hits.rate.high:.0%}",
            "A random tile": f"{hits.chance:.0%}",
        }
        for hits in found.hits
    ]
    return Maps(table, [Drawn.of(froc(found.froc))] if found.froc else [], galleries)


def method(study: Study, found: MapFindings) -> str:
    """The finder's part of the methods paragraph."""
    network, teachers = study.job.settings.network, len(Pictures(study).teaching)
    maps = "maps of brightness, blobs, convergence, specks, symmetry and position"
    sentences = [
        "For the finder, each image was cut to its tissue and divided into tiles, described by "
        + (f"the network's tokens of the two earlier layers, and {maps}." if network else f"{maps}."),
        "In each inner fold, a classifier with one hidden layer learnt to tell lesions from background, "
        + ("from the marks of its training images." if found.taught_by_marks else "from image labels alone."),
        "A logistic regression on its held-out maps pooled them into an image's score.",
    ]
    if found.normal_classes:
        sentences.insert(2, f"All of an image labelled {' or '.join(found.normal_classes)} was background.")
    if teachers:
        sentences.append(
            f"{count(teachers, 'marked image')} of other classes also taught it, "
            "except where they shared a group with a held-out image."
        )
    return " ".join(sentences)


def _card(study: Study, pictures: Pictures, row: int) -> Card:
    sample = study.samples[row]
    picture = pictures.of(sample)
    heat = pictures.finders[pictures.first_tests[row]].look(picture)[1]
    card = Card(
        sample.case.image_id, f"Labelled {sample.case.label}; top score {heat.findings()[0].score:.2f}"
    )
    if examples.shows_images(study.job) and sample.facts:
        plane = examples.working_plane(study.job, sample)[0]
        shape = tuple(max(1, round(size * SIDE / max(plane.shape))) for size in plane.shape)
        upright = resample(plane, shape)[:, :: -1 if sample.facts.flipped else 1]
        drawn = overlay(upright, (sample.facts.width, sample.facts.height), heat, picture.marks)
        drawn.save(buffer := io.BytesIO(), "JPEG", quality=85, subsampling=0)
        card.jpeg = buffer.getvalue()
    return card
