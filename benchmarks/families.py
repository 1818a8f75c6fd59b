"""Each family, through `radloom.extract` on one core, against the fastest peer.

PICTOLOGICS_PYTHON names an interpreter that has Pictologics installed.
"""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import radloom
from benchmarks import peers
from benchmarks.measuring import Row, at_least, phantom, race, scratch
from radloom.features.extractor import Extractor
from radloom.images.image import Image
from radloom.settings import load

PEERS = {
    "hist": (peers.hist_scipy,),
    "glcm": (peers.glcm_mahotas, peers.glcm_skimage),
    "dwt": (peers.dwt_pywavelets, peers.dwt_mahotas),
}


def run() -> Iterator[Row]:
    for family, others in PEERS.items():
        for side in (256, 1024):
            image = phantom((side, side))
            settings = {
                "preprocess": {"size": "native", "intensity": "nominal"},
                "features": {"families": [family]},
            }
            racers = (
                partial(radloom.extract, image, None, settings),
                *(partial(other, image) for other in others),
            )
            own, *theirs = race(*racers, rounds=40)
            fastest = others[int(np.argmin(theirs))].__name__.partition("_")[2]
            yield at_least(f"{family}, {side}², against {fastest}", own, min(theirs), 1)
            if family == "hist" and (python := os.environ.get("PICTOLOGICS_PYTHON")):
                np.save(saved := scratch() / "image.npy", image)
                seconds = subprocess.check_output(
                    [python, Path(__file__).with_name("pictologics_hist.py"), saved]
                )
                yield at_least(f"hist, {side}², against pictologics", own, float(seconds), 1)

    (seconds,) = race(partial(radloom.extract, phantom((256, 256))), rounds=40)
    yield Row("All default families, 256²", f"{1000 * seconds:.0f} ms", "50 ms", seconds <= 0.05)

    large = phantom((4096, 3328))
    mask = np.hypot(*np.ogrid[-2000:2096, -1500:1828]) < 40
    around = np.s_[1872:2128, 1372:1628]
    extractor = Extractor(load({}).features, masked=True)

    def extract_only(image: np.ndarray, mask: np.ndarray) -> object:
        return extractor(Image(image[None]), mask[None])

    for what, measure, image in (
        ("Extracting", extract_only, large.astype(np.float32)),
        ("Scaling and extracting", radloom.extract, large),
        ("From 16 bits, scaling and extracting", radloom.extract, large * np.uint16(257)),
    ):
        whole, cut = race(
            partial(measure, image, mask), partial(measure, image[around].copy(), mask[around].copy())
        )
        shown = f"{whole / cut:.1f}× ({1000 * whole:.0f} against {1000 * cut:.0f} ms)"
        yield Row(
            f"{what} an 80-pixel mask in 14 megapixels, over the same in 256²",
            shown,
            "under 2×",
            whole < 2 * cut,
        )
