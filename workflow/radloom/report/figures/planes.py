"""A volume in three planes, with its region's outline."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import PIL.Image
import PIL.ImageColor
import scipy

from radloom.base import Array
from radloom.images.image import Image
from radloom.images.turns import to_axial
from radloom.report.figures.pictures import OUTLINE, tiles
from radloom.report.figures.style import Figure, short

SIDE = 320  # pixels
CARD = 192
# Each plane's name, and the patient's sides at its left and top.
ANATOMICAL = (("Axial", "R", "A"), ("Coronal", "R", "S"), ("Sagittal", "A", "S"))
UNPLACED = (("In its slices", "", ""), ("Along a row", "", ""), ("Along a column", "", ""))
RULERS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)  # mm


@dataclass
class Cut:
    grey: Array  # (rows, columns), from 0 to 255
    region: Array | None
    pixel: tuple[float, float]  # its height and width

    @property
    def extent(self) -> float:
        return float(np.multiply(self.grey.shape, self.pixel).max())

    def drawn(self, side: int, extent: float) -> tuple[Array, Array | None]:
        """Centred in a square of that many pixels, which stands for that length."""
        rows, columns = (
            max(round(length * side / extent), 1) for length in np.multiply(self.grey.shape, self.pixel)
        )
        margins = [((side - size) // 2, (side - size + 1) // 2) for size in (rows, columns)]

        def square(plane: Array) -> Array:
            picture = PIL.Image.fromarray(np.ascontiguousarray(plane, np.float32))
            return np.pad(np.asarray(picture.resize((columns, rows), PIL.Image.Resampling.BILINEAR)), margins)

        return square(self.grey), None if self.region is None else square(self.region)


def cuts(volume: Image, grey: Array, mask: Array | None) -> list[Cut]:
    """Axial, coronal and sagittal, or nearest to those. Each is where the region is largest, if any."""
    turn = to_axial(volume.affine, volume.shape)
    grey, sizes = turn.apply(grey), volume.voxel_size[list(turn.axes)].tolist()
    mask = None if mask is None else turn.apply(mask)
    found = []
    for axis, (down, across) in enumerate(((1, 2), (0, 2), (0, 1))):
        at = grey.shape[axis] // 2 if mask is None else int(mask.sum(axis=(down, across)).argmax())
        upwards = -1 if down == 0 else 1  # slices run to the head, which is shown at the top
        region = None if mask is None else mask.take(at, axis)[::upwards]
        found.append(Cut(grey.take(at, axis)[::upwards], region, (sizes[down], sizes[across])))
    return found


def card(three: list[Cut]) -> bytes:
    """A JPEG with the axial plane on the left, and the others at half its size."""
    extent, squares = max(cut.extent for cut in three), []
    for cut, side in zip(three, (CARD, CARD // 2, CARD // 2), strict=True):
        grey, region = cut.drawn(side, extent)
        squares.append(colour := np.repeat(grey.clip(0, 255).astype(np.uint8)[..., None], 3, axis=2))
        if region is not None:
            colour[scipy.ndimage.binary_dilation(region >= 0.5, iterations=2) & (region < 0.5)] = (
                PIL.ImageColor.getrgb(OUTLINE)
            )
    buffer = io.BytesIO()
    PIL.Image.fromarray(np.hstack([squares[0], np.vstack(squares[1:])])).save(
        buffer, "JPEG", quality=85, subsampling=0
    )
    return buffer.getvalue()


def figure(examples: Mapping[str, list[Cut]], placed: bool, in_millimetres: bool) -> Figure:
    """`examples` has the cuts of one volume of each class."""
    canvas, grid = tiles(len(examples), 3, 2.4)
    names, masked = ANATOMICAL if placed else UNPLACED, False
    ink = {"color": "white", "bbox": {"facecolor": "black", "edgecolor": "none", "pad": 1, "alpha": 0.6}}
    for (label, three), row in zip(examples.items(), grid, strict=True):
        extent = max(cut.extent for cut in three)
        for cut, axes, (_, left, top) in zip(three, row, names, strict=True):
            grey, region = cut.drawn(SIDE, extent)
            axes.imshow(grey, cmap="gray", vmin=0, vmax=255)
            axes.autoscale(False)
            if region is not None:
                masked, places = True, np.arange(-1, SIDE + 1)
                axes.contour(places, places, np.pad(region, 1), [0.5], colors=OUTLINE, linewidths=1)
            axes.text(0.02, 0.5, left, va="center", transform=axes.transAxes, **ink)
            axes.text(0.5, 0.98, top, ha="center", va="top", transform=axes.transAxes, **ink)
        if in_millimetres:
            ruler = max((length for length in RULERS if length < extent / 3), default=RULERS[0])
            row[0].plot(
                [0.04, 0.04 + ruler / extent],
                [0.04, 0.04],
                color="white",
                linewidth=2,
                transform=row[0].transAxes,
            )
            row[0].text(0.04, 0.085, f"{ruler:g} mm", transform=row[0].transAxes, **ink)
        row[0].set_ylabel(short(label, 20))
    for axes, (name, _, _) in zip(grid[0], names, strict=True):
        axes.set_title(name)
    where = (
        "where its region is largest. The orange line encloses the region" if masked else "through its middle"
    )
    sides = " R is the patient's right, A anterior and S superior. An oblique scan keeps its own planes."
    caption = (
        f"One volume of each class as it was measured, cut in three planes {where}.{sides if placed else ''}"
    )
    return Figure("planes", "Volumes in three planes", caption, canvas)
