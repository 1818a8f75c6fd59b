"""Figures that show images, and what is done to them."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Canvas
from PIL import Image

from radloom.base import Array
from radloom.cohort.parts import Part
from radloom.features.families import dwt, gabor
from radloom.features.family import View
from radloom.features.filterbank import FilterBank
from radloom.features.frames import shrink
from radloom.features.tissue import find_tissue
from radloom.report.figures.style import COLOURS, GREY, PAGE, Figure, panels, short
from radloom.study.samples import Sample

OUTLINE = "#E69F00"
SIDE = 256
THUMBNAIL = 144
Plane = tuple[Array, Array | None]  # an image and its mask


def one_plane(image: Array, mask: Array | None) -> Plane:
    """Of a stack, the slice with the most mask, or else the middle one."""
    at = len(image) // 2 if mask is None else int(mask.sum(axis=(1, 2)).argmax())
    return image[at], None if mask is None else mask[at]


def thumbnail(image: Array) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(shrink(image, THUMBNAIL).clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def tiles(rows: int, columns: int, tile: float) -> tuple[Canvas, Any]:
    """A grid of bare axes, laid out directly: the automatic layout takes seconds for forty."""
    tile = min(tile, (PAGE - 0.3) / columns)
    width, height = 0.3 + tile * columns, 0.25 + tile * rows
    canvas = Canvas((width, height))
    spacing = {"left": 0.3 / width, "top": 1 - 0.25 / height, "right": 1, "bottom": 0}
    bare = {"xticks": [], "yticks": [], "frame_on": False}
    gaps = {"wspace": 0.04, "hspace": 0.04}
    return canvas, canvas.subplots(rows, columns, squeeze=False, subplot_kw=bare, gridspec_kw=spacing | gaps)


def _show(axes: Any, image: Array, low: float | None = 0, high: float | None = 255) -> None:
    axes.imshow(shrink(np.ascontiguousarray(image), SIDE), cmap="gray", vmin=low, vmax=high)


def _outline(axes: Any, shape: tuple[int, ...], region: Array) -> None:
    region = np.pad(shrink(region.astype(np.float32), SIDE), 1)
    down, across = (np.linspace(-1, size, held) for size, held in zip(shape, region.shape, strict=True))
    axes.autoscale(False)
    axes.contour(across, down, region, [region.max() / 2], colors=OUTLINE, linewidths=1)


def preprocessing(steps: Mapping[str, Mapping[str, Array]], working: Mapping[str, Plane]) -> Figure:
    """`steps` has, for each class, the example after each step."""
    names = max((list(stages) for stages in steps.values()), key=len)
    canvas, grid = tiles(len(steps), len(names) + 1, 2.1)
    masked = False
    for (label, stages), row in zip(steps.items(), grid, strict=True):
        shown = stages[names[0]]
        for name, axes in zip(names, row, strict=False):
            _show(axes, shown := stages.get(name, shown))  # an image of the right size is not resized
        image, mask = working[label]
        masked, whole = mask is not None, View.of(image)
        _show(row[-1], image)
        _outline(
            row[-1],
            shrink(image, SIDE).shape,
            find_tissue(whole).core_at(whole.box) if mask is None else mask,
        )
        row[0].set_ylabel(short(label, 20))
    for name, axes in zip([*names, "mask" if masked else "tissue"], grid[0], strict=True):
        axes.set_title(name.capitalize())
    region = "the mask" if masked else "the core of the tissue, in which the tissue-based families measure"
    caption = (
        f"One image of each class after each step, from left to right. The orange line encloses {region}."
    )
    return Figure("preprocessing", "Preprocessing", caption, canvas)


def parts(columns: Sequence[Part], shown: Mapping[str, Mapping[Part, Plane]]) -> Figure:
    """`shown` has, for each class, the parts of one case."""
    canvas, grid = tiles(len(shown), len(columns), 1.7)
    for (label, planes), row in zip(shown.items(), grid, strict=True):
        for part, axes in zip(columns, row, strict=True):
            if part not in planes:
                axes.text(0.5, 0.5, "Missing", ha="center", va="center", color=GREY)
                continue
            image, mask = planes[part]
            _show(axes, image)
            if mask is not None:
                _outline(axes, shrink(image, SIDE).shape, mask)
        row[0].set_ylabel(short(label, 16))
    for part, axes in zip(columns, grid[0], strict=True):
        axes.set_title(short(" ".join(filter(None, part)), 18))
    caption = (
        "One case of each class, as it was measured. Each column of pictures gives its own features. "
        "The other pictures in this report show only a case's first."
    )
    return Figure("parts", "Scans, channels and regions", caption, canvas)


def sizes(samples: list[Sample], classes: list[str]) -> Figure | None:
    seen = {
        (sample.case.label, sample.facts.width, sample.facts.height) for sample in samples if sample.facts
    }
    if len({(width, height) for _, width, height in seen}) < 2:
        return None
    canvas, ((axes,),) = panels(PAGE * 0.7, 3.2)
    handles = []
    for label, marker in zip(classes[: len(COLOURS)], "o^sDv<>P", strict=False):
        found = sorted((width, height) for name, width, height in seen if name == label)
        handles += axes.plot(*np.array(found[:: 1 + len(found) // 400]).T, marker, markersize=4, alpha=0.6)
    axes.legend(handles, [short(label, 24) for label in classes[: len(handles)]])
    axes.set(xlabel="Width in pixels", ylabel="Height in pixels")
    caption = (
        "The sizes of the files as given. If the classes occupy different parts of this plot, they came from "
        "different sources, and a classifier may learn the source."
    )
    return Figure("sizes", "Image sizes", caption, canvas)


def wavelets(image: Array, options: dwt.DwtOptions) -> Figure:
    canvas, grid = tiles(options.levels, 4, 1.7)
    for level, ((approximation, details), row) in enumerate(
        zip(dwt.decompose(image, options), grid, strict=True)
    ):
        _show(row[0], approximation, None, None)
        for axes, detail in zip(row[1:], details, strict=True):
            limit = float(np.percentile(np.abs(detail), 99)) or 1
            _show(axes, detail, -limit, limit)
        row[0].set_ylabel(f"Level {level + 1}")
    for axes, name in zip(grid[0], ("approximation", *dwt.DETAILS.values()), strict=True):
        axes.set_title(name.capitalize())
    caption = (
        f"One image under the {options.wavelet} wavelet. Each level splits the approximation above it. "
        "In the details, grey is zero, and edges show as light or dark."
    )
    return Figure("wavelets", "Wavelet decomposition", caption, canvas)


def filter_bank(options: gabor.GaborOptions) -> Figure:
    canvas, grid = _bank_tiles(options)
    reach = 2.5 * options.wavelength(options.scales)
    y, x = np.mgrid[-reach:reach:161j, -reach:reach:161j].astype(np.float32)
    for (scale, orientation), axes in np.ndenumerate(grid):
        sigma, angle = options.wavelength(scale + 1), orientation * math.pi / options.orientations
        wave = np.cos(2 * math.pi * (x * math.cos(angle) + y * math.sin(angle)) / sigma)
        _show(axes, np.exp(-(x * x + y * y) / (2 * sigma**2)) * wave, -1, 1)
    caption = (
        f"The real part of each filter, in a window {2 * reach:.0f} pixels wide. Rows are scales, "
        "finest first; "
        "columns are orientations. A filter answers to stripes like its own."
    )
    return Figure("filter_bank", "The Gabor filter bank", caption, canvas)


def responses(number: int, label: str, image: Array, options: gabor.GaborOptions) -> Figure:
    canvas, grid = _bank_tiles(options)
    bank = FilterBank(image, View.of(image).box)
    for scale in range(options.scales, 0, -1):
        sigma = options.wavelength(scale)
        bands = [shrink(band, SIDE) for band in bank.magnitudes(1 / sigma, sigma, options.orientations, 1)]
        for axes, band in zip(grid[scale - 1], bands, strict=True):
            _show(axes, band, 0, float(np.percentile(bands, 99.8)))
    caption = (
        "The magnitude of each filter's response to this class's example. Rows are scales, finest first; "
        "columns are orientations. Brighter is stronger, on one grey scale per row."
    )
    return Figure(f"responses_{number}", f"Gabor responses: {short(label)}", caption, canvas)


def _bank_tiles(options: gabor.GaborOptions) -> tuple[Canvas, Any]:
    canvas, grid = tiles(options.scales, options.orientations, 1.1)
    for orientation, axes in enumerate(grid[0]):
        axes.set_title(f"{180 * orientation / options.orientations:g}°")
    for scale, axes in enumerate(grid[:, 0], 1):
        axes.set_ylabel(f"Scale {scale}")
    return canvas, grid
