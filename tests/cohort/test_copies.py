import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.copies import augmented, encoded
from radloom.cohort.altered import find_altered, is_copy
from radloom.cohort.copies import find_copies, find_repeated_rows
from radloom.cohort.discover import discover
from radloom.cohort.groups import components
from radloom.images.preprocess import preprocess
from radloom.images.readers import decode
from radloom.images.sketch import sketch
from radloom.settings import load
from support.cohorts import disc, save, texture
from support.running import radloom, rows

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


def pictures(files):
    """For each file's bytes, the first that shows its picture."""
    images = [decode(data) for data in files]
    sketches = np.array([sketch(image) for image in images])

    def confirm(pairs):
        return [is_copy(sketches[pair.one], sketches[pair.other], pair.mirrored) for pair in pairs]

    thumbnails = [preprocess(image, [], SETTINGS.preprocess).thumbnail for image in images]
    return find_copies(thumbnails, known=find_altered(sketches["signatures"], sketches["count"], confirm))


def read(source):
    cohort = discover(source, SETTINGS, labelled=True)
    return cohort.cases, [(cohort.root / case.image).read_bytes() for case in cohort.cases]


def test_turned_zoomed_shifted_and_cropped_copies_join_their_source_and_no_other():
    random = np.random.default_rng(0)
    sources = [Image.fromarray(texture(seed, (60, 70), 50)).resize((210, 180)) for seed in range(30)]
    copies = [augmented(source, random) for source in sources]
    copies += [encoded(sources[0].crop((25, 10, 190, 150))), encoded(sources[1].rotate(90, expand=True))]
    blanks = [encoded(Image.new("L", (50, 50), 9))] * 2
    assert pictures([*map(encoded, sources), *copies, *blanks]) == [*range(30), *range(30), 0, 1, 62, 63]


def copied(one, other):
    return is_copy(*(sketch(decode(encoded(image))) for image in (one, other)), mirrored=False)


def test_stretched_sheared_and_squared_copies_join_their_source_and_no_other():
    sources = [Image.fromarray(texture(seed, (54, 72), 50)).resize((240, 180)) for seed in range(12)]
    maps = [(1.1, 0, -12, 0, 0.9, 9), (1, 0.2, -18, 0, 1, 0), (0.85, 0.3, -9, -0.35, 1.05, 37)] * 3
    copies = [
        source.transform(source.size, Image.Transform.AFFINE, move, Image.Resampling.BILINEAR)
        for source, move in zip(sources[:9], maps, strict=True)
    ]
    copies += [source.resize((224, 224)) for source in sources[9:]]
    assert pictures([*map(encoded, sources), *(encoded(copy, "JPEG") for copy in copies)]) == [*range(12)] * 2


def framed(seed, left):
    """A small picture on a screen that is otherwise full of the scanner's text."""
    screen = Image.new("L", (320, 240), 20)
    for y, x in np.ndindex(20, 4):
        ImageDraw.Draw(screen).text((3 + 80 * x, 12 * y), f"Gn {y * 7 + x} dB {x * y} Hz", fill=230)
    screen.paste(Image.fromarray(texture(seed, (36, 36), 50)).resize((110, 110)), (left, 65))
    return screen


@pytest.mark.parametrize("left", [105, 10])
def test_shared_lettering_does_not_make_a_copy(left):
    assert not any(copied(framed(0, left), framed(seed, left)) for seed in range(1, 6))
    assert copied(framed(0, left), framed(0, left).rotate(10, Image.Resampling.BILINEAR))


def test_shared_lettering_does_not_make_thumbnails_alike():
    screens = [framed(seed, 105) for seed in range(6)]
    for seed, screen in enumerate(screens):
        faint = np.random.default_rng(seed).normal(40, 8, (10, 10)).astype(np.uint8)
        screen.paste(Image.fromarray(faint).resize((110, 110)), (105, 65))
    assert find_copies([*map(saved, screens), saved(screens[2], "JPEG")]) == [*range(6), 2]


def test_a_copy_with_a_caption_and_a_line_drawn_on_it_is_a_copy():
    source = Image.fromarray(texture(0, (60, 60), 50)).resize((256, 256))
    marked = source.copy()
    ImageDraw.Draw(marked).text((8, 8), "Case 12 L", fill=255)
    ImageDraw.Draw(marked).line((102, 102, 140, 128), fill=255, width=2)
    assert copied(source, marked.rotate(10, Image.Resampling.BILINEAR))


def test_many_copies_of_one_picture_are_one_group():
    """Each variant has seven exact twins, which get all of its best votes."""
    random, source = np.random.default_rng(1), Image.fromarray(texture(0, (60, 60))).resize((160, 160))
    variants = [Image.open(io.BytesIO(augmented(source, random))) for _ in range(5)]
    assert set(pictures([encoded(each.transpose(way)) for each in variants for way in Image.Transpose])) == {
        0
    }


def test_brain_253_holds_at_most_199_pictures_and_new_copies_join_them(shared):
    _, files = read(shared / "data/brain-253")
    random = np.random.default_rng(0)
    heads = pictures([*files, *(augmented(Image.open(io.BytesIO(data)), random) for data in files[::2])])
    assert 190 <= len(set(heads[:253])) <= 199 and np.mean(np.equal(heads[253:], heads[:253:2])) >= 0.97


@pytest.mark.parametrize("name", ["lgg-flair", "mias"])
def test_no_two_patients_are_joined(name, shared, request):
    cases, files = read(request.getfixturevalue("mias") if name == "mias" else shared / "data" / name)
    pairs = zip(cases, pictures(files), strict=True)
    assert all(case.ties.patient == cases[head].ties.patient for case, head in pairs)


def test_a_study_ties_turned_copies_and_one_new_image_redoes_none_of_it(tmp_path):
    for number, turn in np.ndindex(8, 3):
        save(tmp_path / f"in/{number}_{turn}.png", np.rot90(texture(number, (64, 64)), turn))
    radloom("features", "in", "--set=features.families=[hist]")
    assert len({row["group"] for row in rows(tmp_path / "results/samples.csv")}) == 8
    before = {path: path.stat().st_mtime_ns for path in tmp_path.glob("results/preprocessed/*/*.sketch")}

    # If the remembered answers are used, turning them all to "no" shows.
    remembered = dict(np.load(tmp_path / "results/.radloom/compared.npz"))
    np.savez(tmp_path / "results/.radloom/compared.npz", **remembered | {"same": remembered["same"] & False})
    save(tmp_path / "in/new.png", texture(99, (64, 64)))
    radloom("features", "in", "--set=features.families=[hist]")
    assert len({row["group"] for row in rows(tmp_path / "results/samples.csv")}) > 12
    assert len(before) == 24 and all(path.stat().st_mtime_ns == written for path, written in before.items())


def test_one_file_with_two_masks_is_one_group_and_an_empty_mask_can_be_left_out(tmp_path):
    """The masks lie in other slices, so the thumbnails differ."""
    np.save("scan.npy", np.stack([texture(at) for at in range(6)]))
    for name, at in (("a", 0), ("b", 5), ("none", 9)):
        np.save(f"{name}.npy", (np.arange(6) == at)[:, None, None] & disc((48, 48), 12))
    shutil.copy("scan.npy", "again.npy")
    Path("s.csv").write_text(
        "id,image,mask,patient\n1,scan.npy,a.npy,P\n2,again.npy,b.npy,Q\n3,scan.npy,none.npy,R\n"
    )
    command = ("features", "s.csv", "--set=features.families=[hist]", "--set=preprocess.slices=largest")
    assert "on_empty_mask=skip" in radloom(*command, fails=True)
    radloom(*command, "--set=on_empty_mask=skip")
    assert [(row["group"], row["status"]) for row in rows("results/samples.csv")] == [
        ("P", "ok"),
        ("P", "ok"),
        ("", "skipped"),
    ]
    Path("again.npy").write_bytes(b"junk")
    said = radloom(*command, "--set=on_empty_mask=skip", fails=True)
    assert "1 image cannot be used" in said and "again.npy" in said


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


@pytest.mark.parametrize("source", ["in", "s.csv"])
def test_a_folder_or_an_id_for_each_image_does_not_hide_turned_copies(tmp_path, source):
    lines = ["image,patient"]
    for number, turn in np.ndindex(4, 2):
        name = f"in/x/{number}_{turn}/a.png"
        save(tmp_path / name, np.rot90(texture(number, (64, 64)), turn))
        lines.append(f"{name},{number}_{turn}")
    Path("s.csv").write_text("\n".join(lines))
    radloom("features", source, "--set=features.families=[hist]")
    groups = [row["group"] for row in rows("results/samples.csv")]
    assert groups[::2] == groups[1::2] and len(set(groups)) == 4
