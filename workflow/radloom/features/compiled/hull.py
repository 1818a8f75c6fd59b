"""The convex hull of a mask's mesh. Its vertices lie on a lattice of half voxels, so whole numbers are exact.

For a small lesion, starting Qhull takes several times as long as all of this.
"""

import math
from typing import Any

import numpy as np

from radloom.base import Array
from radloom.compiling import kernel

# Numba compiles a function again for each literal that it is called with, so indices are made int64.
type Index = Any


@kernel
def outermost(solid: Array) -> Array:
    """(points, 3), in half voxels: those of the mesh's vertices that may be corners of its hull.

    `solid` is the mask within an empty border. Such a vertex lies on a face of a voxel that ends its row,
    and that is a corner of the hull in both planes through that row.
    """
    slices, rows, columns = solid.shape
    ends = np.full((2, slices, rows), columns)  # from the left, and from the right
    for z in range(slices):
        for y in range(rows):
            first, last = 0, columns - 1
            while first < columns and not solid[z, y, first]:
                first += 1
            while last > first and not solid[z, y, last]:
                last -= 1
            if first < columns:
                ends[0, z, y], ends[1, z, y] = first, columns - 1 - last
    votes, chain = np.zeros((2, slices, rows), np.int64), np.empty(max(slices, rows), np.int64)
    for side in range(2):
        for plane in range(slices + rows):
            if plane < slices:
                line, voted = ends[side, plane, :], votes[side, plane, :]
            else:
                line, voted = ends[side, :, plane - slices], votes[side, :, plane - slices]
            size = 0
            for at in range(len(line)):  # Andrew's monotone chain
                if line[at] < columns:
                    while size > 1:
                        a, b = chain[size - 2], chain[size - 1]
                        if (line[b] - line[a]) * (at - a) < (line[at] - line[a]) * (b - a):
                            break
                        size -= 1
                    chain[size] = at
                    size += 1
            for at in range(size):
                voted[chain[at]] += 1
    points, count = np.empty((10 * slices * rows, 3), np.int64), 0
    for side in range(2):
        for z in range(slices):
            for y in range(rows):
                if votes[side, z, y] == 2:
                    x = columns - 1 - ends[1, z, y] if side else ends[0, z, y]
                    for up, down, across in (
                        (0, 0, 2 * side - 1),
                        (0, 1, 0),
                        (0, -1, 0),
                        (1, 0, 0),
                        (-1, 0, 0),
                    ):
                        if not solid[z + up, y + down, x + across]:
                            points[count, 0], points[count, 1] = 2 * z + up, 2 * y + down
                            points[count, 2] = 2 * x + across
                            count += 1
    return points[:count]


@kernel
def _set_face(faces: Array, at: Index, points: Array, a: Index, b: Index, c: Index) -> None:
    """A column of `faces`: three corners, the outward normal, and the normal's product with a corner."""
    faces[0, at], faces[1, at], faces[2, at], faces[6, at] = a, b, c, 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        normal = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
        normal -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
        faces[3 + axis, at] = normal
        faces[6, at] += normal * points[a, axis]


@kernel
def _height(faces: Array, at: Index, points: Array, point: Index) -> int:
    along = (
        faces[3, at] * points[point, 0] + faces[4, at] * points[point, 1] + faces[5, at] * points[point, 2]
    )
    return int(along - faces[6, at])


@kernel
def hull_faces(points: Array) -> Array:
    """(7, faces). Each point in turn replaces the faces that it can see by a cone over their rim."""
    number = len(points)
    faces = np.empty((7, 2 * number + 4), np.int64)
    # The start is a flat hull, of one triangle's two sides, and a point off it. The first two points differ.
    zero, one, third, fourth = np.int64(0), np.int64(1), np.int64(1), np.int64(0)
    _set_face(faces, zero, points, zero, one, third)
    while not (faces[3, 0] or faces[4, 0] or faces[5, 0]):
        third += 1
        _set_face(faces, zero, points, zero, one, third)
    _set_face(faces, one, points, one, zero, third)
    while not _height(faces, zero, points, fourth):
        fourth += 1
    count = np.int64(2)
    seen, edges = np.empty(2 * number + 4, np.int64), np.empty((6 * number + 12, 2), np.int64)
    for turn in range(number + 1):
        point, visible = turn - 1 if turn else fourth, 0
        for at in range(count):
            if _height(faces, at, points, point) > 0:
                seen[visible] = at
                visible += 1
        for which in range(visible - 1, -1, -1):
            at, count = seen[which], count - 1
            for side in range(3):
                edges[3 * which + side, 0] = faces[side, at]
                edges[3 * which + side, 1] = faces[(side + 1) % 3, at]
            for row in range(7):
                faces[row, at] = faces[row, count]
        for edge in range(3 * visible):
            a, b, is_rim = edges[edge, 0], edges[edge, 1], True
            for other in range(3 * visible):
                is_rim &= edges[other, 0] != b or edges[other, 1] != a
            if is_rim:
                _set_face(faces, count, points, a, b, point)
                count += 1
    return faces[:, :count]


@kernel
def measures(points: Array, faces: Array, steps: Array) -> tuple[float, float, float]:
    """The hull's area, volume and diameter. `steps` are the lengths of one unit along each axis."""
    area, volume, is_corner = 0.0, 0, np.zeros(len(points), np.bool_)
    for at in range(faces.shape[1]):
        squared = 0.0
        for axis in range(3):
            squared += (faces[3 + axis, at] / steps[axis]) ** 2
            is_corner[faces[axis, at]] = True
        area += math.sqrt(squared)
        volume += faces[6, at]
    corners, count, most = np.empty((3, len(points))), 0, 0.0
    for point in range(len(points)):
        if is_corner[point]:
            z, y, x = points[point, 0] * steps[0], points[point, 1] * steps[1], points[point, 2] * steps[2]
            for at in range(count):
                most = max(
                    most, (z - corners[0, at]) ** 2 + (y - corners[1, at]) ** 2 + (x - corners[2, at]) ** 2
                )
            corners[0, count], corners[1, count], corners[2, count] = z, y, x
            count += 1
    cell = steps[0] * steps[1] * steps[2]
    return area * cell / 2, volume * cell / 6, math.sqrt(most)
