"""The part of a picture that holds tissue, and the grid of tiles on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from radloom.base import Array
from radloom.features.family import Box, bounding_box
from radloom.features.frames import dilate, shrink
from radloom.features.tissue import ALL_TISSUE, SMALLEST, bright_parts, enlarge
from radloom.images.image import Image
from radloom.images.intensity import for_display
from radloom.images.preprocess import Preprocessed

LARGEST = 1536  # pixels on the longer side. A mammogram then has about 0.2 mm a pixel, and keeps its specks
WINDOW = (2, 99.9)  # percentiles of the tissue, which become 0 and 1
ONE_SIDED = 1.2  # the ratio of its halves' brightness from which a picture faces one way, as a breast does
SIZEABLE = 0.25  # of the largest bright part: a second knee is tissue too
WHITE = 0.9  # of the brightest value
LEAST_TISSUE = 0.4  # of a tile
PLACE = [("x", "f4"), ("y", "f4"), ("width", "f4"), ("height", "f4")]  # a tile's centre and size
NO_TILES = np.empty(0, [*PLACE, ("features", "f2", (1,))])


@dataclass
class Frame:
    """The tissue's bounding box, with its brighter side on the left."""

    pixels: Array  # float32, (rows, columns), windowed but not clipped
    tissue: Array  # the share of tissue, on a coarser grid
    black: float  # the value of a pixel that was black
    side: int  # the longer side of the whole picture, in the same pixels
    edges: tuple[float, float, float, float]  # left, top, right, bottom in the input. Mirrored, left > right

    def shape_at(self, side: float) -> tuple[int, int]:
        """Its rows and columns, were the whole picture's longer side this long."""
        rows, columns = (max(1, round(size * side / self.side)) for size in self.pixels.shape)
        return rows, columns

    def on_tissue(self, grid: tuple[int, ...]) -> Array:
        """Which tiles of so many rows and columns. At least one is."""
        share = resample(self.tissue, grid)
        return np.asarray(share >= min(LEAST_TISSUE, share.max()))

    def tiles(self, maps: Array) -> Array:
        """From (rows, columns, features), a record for each tile that lies on tissue."""
        rows, columns = np.nonzero(self.on_tissue(maps.shape[:2]))
        left, top, right, bottom = self.edges
        down, across = (bottom - top) / maps.shape[0], (right - left) / maps.shape[1]
        tiles = np.empty(len(rows), [*PLACE, ("features", "f2", maps.shape[2:])])
        tiles["x"], tiles["y"] = left + (columns + 0.5) * across, top + (rows + 0.5) * down
        tiles["width"], tiles["height"] = abs(across), down
        limit = np.finfo(np.float16).max
        tiles["features"] = maps[rows, columns].clip(-limit, limit)
        return tiles


def frame_of(working: Preprocessed) -> Frame | None:
    """None for a volume, or an image with a mask."""
    cv2.setNumThreads(0)  # processes fill the cores
    cv2.ipp.setUseIPP(False)  # it rounds by where an array lies in memory, so no two runs would agree
    if working.picture is None:
        return None
    return find_frame(square_picture(working.picture), working.facts.width, working.facts.height)


def square_picture(scaled: Image) -> Array:
    """In grey levels, with square pixels, at the working size."""
    extent = np.multiply(scaled.shape[1:], scaled.pixel_size) / min(scaled.pixel_size)
    shape = tuple(max(1, round(size)) for size in (extent * min(1, LARGEST / extent.max())).tolist())
    return resample(np.ascontiguousarray(for_display(scaled)[0]), shape)


def find_frame(picture: Array, width: int, height: int) -> Frame:
    """`picture` is in grey levels, and shows an input of this width and height."""
    box, tissue = _tissue(picture)
    if mirrored := _faces_left(picture[box]):
        picture = np.ascontiguousarray(picture[:, ::-1])
        box, tissue = _tissue(picture)
    pixels, (rows, columns) = picture[box], box
    step = max(1, max(pixels.shape) // 256)
    sample = pixels[::step, ::step]
    share = resample(tissue, sample.shape)
    low, high = np.percentile(sample[share >= share.max() / 2], WINDOW)
    gain = 1 / max(high - low, 1)

    left, right = (edge * width / picture.shape[1] for edge in (columns.start, columns.stop))
    top, bottom = (edge * height / picture.shape[0] for edge in (rows.start, rows.stop))
    edges = (width - left, top, width - right, bottom) if mirrored else (left, top, right, bottom)
    windowed = (pixels - np.float32(low)) * np.float32(gain)
    return Frame(windowed, tissue, float(-low * gain), max(picture.shape), edges)


def _tissue(picture: Array) -> tuple[Box, Array]:
    """Its bounding box in the picture, and its shape within that on a coarser grid."""
    small = shrink(picture)
    parts, sizes = bright_parts(small * ~_white_margins(small))
    tissue = parts == sizes.argmax() + 1
    for number in 1 + np.flatnonzero(sizes > SIZEABLE * sizes.max()):
        if np.median(small[parts == number]) < WHITE * small.max():  # unlike a label, or tape
            tissue |= parts == number
    # The hull takes in dark parts that open to the outside, such as lungs, or a shadow in ultrasound.
    hull = np.zeros(small.shape, np.uint8)
    if tissue.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(tissue.astype(np.uint8))), 1)
    if not SMALLEST < hull.mean() < ALL_TISSUE:
        hull[:] = 1
    box = bounding_box(hull)
    return enlarge(box, small.shape, picture.shape), hull[box].astype(np.float32)


def _white_margins(small: Array) -> Array:
    """Rows and columns at the edges that are white throughout, as beyond a collimator, and their blur."""
    white, margins = small >= WHITE * small.max(), np.zeros(small.shape, np.uint8)
    for lines, marked in ((white, margins), (white.T, margins.T)):
        full = lines.mean(axis=1) > 0.9
        marked[np.logical_and.accumulate(full) | np.logical_and.accumulate(full[::-1])[::-1]] = 1
    return np.asarray(dilate(margins, 7) > 0)


def _faces_left(pixels: Array) -> bool:
    half = pixels.shape[1] // 2
    return bool(half and pixels[:, -half:].sum() > ONE_SIDED * pixels[:, :half].sum())


def resample(values: Array, shape: tuple[int, ...]) -> Array:
    """Averaged over each new pixel when shrinking, and linear when enlarging."""
    if values.shape[:2] == shape[:2]:
        return values
    shrinking = shape[0] <= values.shape[0] and shape[1] <= values.shape[1]
    return cv2.resize(values, shape[1::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
