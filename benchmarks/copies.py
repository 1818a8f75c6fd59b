"""How many altered copies join their source, whether patients are ever joined, and what that costs."""

import io
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measuring import Row, command, public, scratch, write_phantoms
from radloom.cohort.discover import discover
from radloom.settings import load

COPIES = 200
QUICK = ("--set=features.families=[hist]", "--cores", 1)


def encoded(image: Image.Image, kind: str = "PNG", **options: int) -> bytes:
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def augmented(image: Image.Image, random: np.random.Generator) -> bytes:
    """Rotated by up to 25°, zoomed by up to 10%, shifted by up to 8%, perhaps flipped, and saved as JPEG."""
    size, angle = np.array(image.size), np.radians(random.uniform(-25, 25))
    back = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / random.uniform(
        0.9, 1.1
    )
    offset = size / 2 - back @ (size * (0.5 + random.uniform(-0.08, 0.08, 2)))
    moved = image.convert("L").transform(
        image.size,
        Image.Transform.AFFINE,
        np.column_stack([back, offset]).ravel().tolist(),
        Image.Resampling.BILINEAR,
    )
    flipped = moved.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if random.random() < 0.5 else moved
    return encoded(flipped, "JPEG", quality=int(random.integers(70, 96)))


def joined(name: str) -> Row:
    """With the patients withheld. A slice with nothing in it is no picture, and is not copied."""
    cohort, random, folder = (
        discover(public(name), load({}), labelled=False),
        np.random.default_rng(1),
        scratch(),
    )
    for at, case in enumerate(cohort.cases):
        (folder / f"{at}_source.png").symlink_to(cohort.path_of(case.image))
    pictures = ((at, Image.open(folder / f"{at}_source.png")) for at in random.permutation(len(cohort.cases)))
    copied = []
    for at, picture in pictures:
        if len(copied) < COPIES and np.ptp(np.asarray(picture.convert("L"))) > 20:
            (folder / f"{at}_copy.jpg").write_bytes(augmented(picture, random))
            copied.append(at)
    command("radloom", "features", folder, *QUICK, "--out", out := scratch())
    group = pd.read_csv(out / "samples.csv", index_col="image_id")["group"]
    share = np.mean([group[f"{at}_copy.jpg"] == group[f"{at}_source.png"] for at in copied])
    patients = pd.Series([case.ties.patient for case in cohort.cases]).groupby(
        [group[f"{at}_source.png"] for at in range(len(cohort.cases))]
    )
    mixed = int((patients.nunique() > 1).sum())
    shown = f"{share:.1%} of {len(copied)} join; {patients.ngroups:,} groups, {mixed} with two patients"
    return Row(f"Altered copies of {name}", shown, "97%; 0", share >= 0.97 and not mixed)


def cost(size: int) -> Row:
    """On one core: the run with the search, minus the run without."""
    images, seconds = write_phantoms(scratch(), range(size), 128), {}
    time.sleep(2)  # files younger than this are hashed again on every run
    for rule in ("similar", "identical"):
        arguments = ("radloom", "features", images, *QUICK, f"--set=copies={rule}", "--out", scratch())
        seconds[rule] = [command(*arguments).seconds]
        added = write_phantoms(images / "added", range(size, size + 1), 128)
        seconds[rule].append(command(*arguments).seconds)
        next(added.rglob("*.png")).unlink()
    cold, again = 1000 * np.subtract(seconds["similar"], seconds["identical"]) / size
    return Row(
        f"Finding copies among {size:,}",
        f"{cold:.1f} ms an image; {again:.2f} with one added",
        "15 ms",
        cold <= 15,
    )


def run() -> Iterator[Row]:
    yield from map(cost, (1000, 10_000))
    yield from map(joined, ("brain-253", "lgg-flair", "all-mias", "breast-ultrasound", "cbis-masses"))
