"""Loops over a mask's geometry. `solid` is a (slices, rows, columns) mask of bytes with an empty border."""

import numpy as np

from radloom.base import Array
from radloom.compiling import kernel


@kernel
def cubes(solid: Array) -> Array:
    """How many cubes of 2 x 2 x 2 voxels have each pattern. Bit 4 z + 2 y + x stands for a corner."""
    counts, faces = np.zeros(256), np.empty(solid.shape[2], np.uint8)
    for z in range(solid.shape[0] - 1):
        for y in range(solid.shape[1] - 1):
            a, b, c, d = solid[z, y], solid[z, y + 1], solid[z + 1, y], solid[z + 1, y + 1]
            for x in range(len(faces)):
                faces[x] = a[x] + 4 * b[x] + 16 * c[x] + 64 * d[x]
            full = 0
            for x in range(len(faces) - 1):
                pattern = faces[x] + 2 * faces[x + 1]
                if pattern == 255:
                    full += 1
                elif pattern:
                    counts[pattern] += 1
            counts[255] += full
    return counts


@kernel
def moments(mask: Array, values: Array) -> Array:
    """(5, 5): the mask's sums of each product of 1, z, y, x and the value, but the value's square."""
    sums = np.zeros((5, 5))
    for z in range(mask.shape[0]):
        for y in range(mask.shape[1]):
            count = first = second = 0
            total = weighted = 0.0
            for x in range(mask.shape[2]):
                if mask[z, y, x]:
                    count, first, second = count + 1, first + x, second + x * x
                    total, weighted = total + values[z, y, x], weighted + x * np.float64(values[z, y, x])
            for i, one in enumerate((1, z, y)):
                for j, other in enumerate((count, count * z, count * y, first)):
                    sums[i, j] += one * other
                sums[i, 4] += one * total
            sums[3, 3] += second
            sums[3, 4] += weighted
    for i in range(5):
        for j in range(i):
            sums[i, j] = sums[j, i]
    return sums


@kernel
def window_sums(lines: Array, spans: Array, starts: Array, stops: Array) -> Array:
    """For each voxel of the spans, the sum of the flattened `lines` over an odd number of stretches.

    Each lies within a line, from after one of `starts` to one of `stops` away. `lines` is overwritten.
    """
    for line in range(len(lines)):
        total = 0.0
        for index in range(lines.shape[1]):
            total += lines[line, index]
            lines[line, index] = total
    running = lines.ravel()
    voxels = 0
    for span in range(len(spans)):
        voxels += spans[span, 1] - spans[span, 0]
    sums, done = np.zeros(voxels, np.float32), np.uint64(0)
    for span in range(len(spans)):
        size = np.uint64(spans[span, 1] - spans[span, 0])
        # Taking each row with its opposite halves the writing. The middle one is then taken twice.
        for row in range(len(starts) // 2 + 1):
            weight, first = np.float32(0.5 if 2 * row + 1 == len(starts) else 1), spans[span, 0]
            a, b = np.uint64(first + starts[row]), np.uint64(first + stops[row])
            c, d = np.uint64(first + starts[-1 - row]), np.uint64(first + stops[-1 - row])
            for at in range(size):
                sums[done + at] += weight * (
                    (running[b + at] - running[a + at]) + (running[d + at] - running[c + at])
                )
        done += size
    return sums
