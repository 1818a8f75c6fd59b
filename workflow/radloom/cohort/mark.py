"""Where a lesion is, in pixels of the upright input image, from its top left."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from radloom.base import Array

FAR = 9.0  # the distance of any point that is well outside an outline


@dataclass(slots=True)
class Mark:
    shape: Literal["circle", "box", "outline"]
    x: float  # its centre
    y: float
    width: float
    height: float
    outline: list[tuple[float, float]] = field(default_factory=list)  # one part of a mask

    def distance(self, x: Array, y: Array) -> Array:
        """Of each point: 0 in the mark's middle, 1 on its edge, and more outside."""
        across, down = 2 * np.abs(x - self.x) / self.width, 2 * np.abs(y - self.y) / self.height
        if self.shape == "circle":
            return np.asarray(np.hypot(across, down))
        in_box = np.asarray(np.maximum(across, down))
        return in_box if self.shape == "box" else self._from_outline(x, y, near=in_box < 2)

    def scaled(self, across: float, down: float) -> Mark:
        """Of a circle or a box."""
        return Mark(self.shape, self.x * across, self.y * down, self.width * across, self.height * down)

    def corners(self) -> Array:
        """(points, 2): a polygon to draw."""
        if self.shape == "outline":
            return np.array(self.outline)
        angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        unit = circle if self.shape == "circle" else np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        return np.asarray(unit * (self.width / 2, self.height / 2) + (self.x, self.y))

    def _from_outline(self, x: Array, y: Array, near: Array) -> Array:
        import cv2

        polygon = np.array(self.outline, np.float32)
        points = zip(x[near].tolist(), y[near].tolist(), strict=True)
        # The outline runs through the centres of the outermost pixels.
        depth = np.array([cv2.pointPolygonTest(polygon, point, True) for point in points]) + 0.5
        distance = np.full(len(x), FAR)
        distance[near] = 1 - depth / max(depth.max(initial=0), min(self.width, self.height) / 4)
        return distance


def distance_to_marks(marks: list[Mark], x: Array, y: Array) -> Array:
    """(marks, points)."""
    return np.array([mark.distance(x, y) for mark in marks]).reshape(len(marks), len(x))
