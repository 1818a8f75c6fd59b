"""Draws a map, the findings and the marks over a picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from radloom.base import Array
from radloom.cohort.mark import Mark
from radloom.learning.finder.findings import Heat

FAINT, STRONG = np.array([213, 94, 0]), np.array([255, 235, 60])  # vermilion to yellow
MARK, FINDING = (0, 220, 255), (255, 255, 255)
OPACITY = 0.65
LEAST_SPAN = 4.0  # log odds below the top at which the colour has faded away
LEAST_TOP = 1.0  # log odds: a map that peaks lower than this stays faint


def overlay(picture: Array, size: tuple[int, int], heat: Heat, marks: Sequence[Mark] = ()) -> Image.Image:
    """`picture` is in grey levels, and shows an input of this width and height."""
    scale = np.divide(picture.shape[::-1], size)
    top = max(float(heat.odds.max()), LEAST_TOP)
    strength = _spread(heat, (1 - (top - heat.odds) / max(top, LEAST_SPAN)).clip(0), picture.shape, scale)[
        ..., None
    ]
    colour, share = FAINT + (STRONG - FAINT) * strength, OPACITY * np.sqrt(strength)
    drawn = Image.fromarray(((1 - share) * picture.clip(0, 255)[..., None] + share * colour).astype(np.uint8))
    pen, line = ImageDraw.Draw(drawn), max(1, round(max(picture.shape) / 200))
    for mark in marks:
        corners = (mark.corners() * scale).tolist()
        pen.line([*corners, corners[0]], MARK, line, "curve")
    x, y = heat.findings()[0][:2] * scale
    for colour, width in (((0, 0, 0), line + 2), (FINDING, line)):
        pen.line([(x - 4 * line, y), (x + 4 * line, y)], colour, width)
        pen.line([(x, y - 4 * line), (x, y + 4 * line)], colour, width)
    return drawn


def _spread(heat: Heat, values: Array, shape: tuple[int, ...], scale: Array) -> Array:
    """A value per tile as a smooth picture."""
    tiles = heat.tiles
    steps = np.array([tiles["width"][0], tiles["height"][0]], float)
    places = np.column_stack([tiles["x"], tiles["y"]]).astype(float)
    corner = places.min(axis=0) - 1.5 * steps  # with an empty tile all round
    columns, rows = ((places - corner) // steps).astype(int).T
    grid = np.zeros((rows.max() + 2, columns.max() + 2), np.float32)
    grid[rows, columns] = values
    (across, down), (left, top) = 1 / (scale * steps), -corner / steps
    smooth = Image.fromarray(grid).transform(
        (shape[1], shape[0]),
        Image.Transform.AFFINE,
        (across, 0, left, 0, down, top),
        Image.Resampling.BILINEAR,
    )
    return np.asarray(smooth)
