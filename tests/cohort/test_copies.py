import io

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from radloom.cohort.copies import find_copies, find_repeated_rows
from radloom.cohort.discover import discover
from radloom.cohort.groups import components
from radloom.images.preprocess import preprocess
from radloom.images.readers import decode
from radloom.settings import load
from support.cohorts import texture

SETTINGS = load({})


def thumbnail(data):
    return preprocess(decode(data), [], SETTINGS.preprocess).thumbnail


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return thumbnail(buffer.getvalue())


def test_altered_copies_are_found_and_others_are_not():
    originals = [Image.fromarray(texture(seed, (60, 60))).resize((200, 200)) for seed in range(40)]
    first = originals[0]
    altered = [first, first.resize((131, 131)), first.filter(ImageFilter.SHARPEN), ImageOps.mirror(first)]
    copies = [*map(saved, altered), saved(first, "JPEG", quality=50)]
    blanks = [saved(Image.new("L", (50, 50), 9))] * 2
    assert find_copies([*map(saved, originals), *copies, *blanks]) == [*range(40), 0, 0, 0, 0, 0, 45, 46]


def pictures(source):
    cohort = discover(source, SETTINGS, labelled=True)
    return cohort.cases, find_copies([thumbnail((cohort.root / s.image).read_bytes()) for s in cohort.cases])


def test_brain_253_holds_about_210_pictures(shared):
    assert 190 <= len(set(pictures(shared / "data/brain-253")[1])) <= 212


@pytest.mark.parametrize("name", ["lgg-flair", "mias"])
def test_no_two_patients_are_joined(name, shared, request):
    samples, heads = pictures(request.getfixturevalue("mias") if name == "mias" else shared / "data" / name)
    assert all(
        sample.ties.patient == samples[head].ties.patient for sample, head in zip(samples, heads, strict=True)
    )


@pytest.mark.parametrize("seed", range(20))
def test_components_agree_with_scipy(seed):
    from scipy.sparse import coo_array, csgraph

    links = np.random.default_rng(seed).integers(60, size=(55, 2))
    found = csgraph.connected_components(coo_array((np.ones(55), tuple(links.T)), (60, 60)), directed=False)[
        1
    ]
    assert components(60, links.tolist()) == [found.tolist().index(part) for part in found]


def test_repeated_rows_of_a_table_are_copies_but_scores_and_blanks_are_not():
    random = np.random.default_rng(0)
    table = random.normal(size=(30, 20))
    table[7], table[[20, 21]] = table[2], np.r_[np.zeros(14), np.full(6, 0.3)]
    assert find_repeated_rows(table.T) == [*range(7), 2, *range(8, 30)]
    assert find_repeated_rows(random.integers(2, size=(6, 200)) / 3) == list(range(200))
