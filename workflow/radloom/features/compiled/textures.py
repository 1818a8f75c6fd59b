"""Counts IBSI's texture matrices, in any number of dimensions.

`levels` is a flat array of grey levels from 1, with 0 outside the region and in a border around it. So a
direction is a fixed shift, and never leaves the array. `spans` holds the start and stop of each stretch of
the region. Indices are unsigned, which spares Numba its test for negative ones.
"""

import numpy as np

from radloom.base import Array
from radloom.compiling import kernel


@kernel
def spans_of(flat: Array) -> Array:
    """(stretches, 2), of the values that are not 0."""
    edges = 0
    for at in range(1, len(flat)):
        edges += (flat[np.uint64(at)] != 0) != (flat[np.uint64(at - 1)] != 0)
    found, count = np.empty(edges + 1, np.uint64), 0
    for at in range(1, len(flat)):
        if (flat[np.uint64(at)] != 0) != (flat[np.uint64(at - 1)] != 0):
            found[count] = at
            count += 1
    return found[:edges].reshape(edges // 2, 2)


@kernel
def pairs(levels: Array, spans: Array, shifts: Array, top: int) -> Array:
    """(directions, top + 1, top + 1): how often level i has level j one shift before it."""
    side = np.uint64(top + 1)
    counts = np.zeros((len(shifts), (top + 1) * (top + 1)), np.int32)
    for span in range(len(spans)):
        for at in range(spans[span, 0], spans[span, 1]):
            row = levels[at] * side
            for way in range(len(shifts)):
                counts[way, row + levels[at - shifts[way]]] += 1
    return counts.reshape(len(shifts), top + 1, top + 1)


@kernel
def runs(levels: Array, spans: Array, shifts: Array, top: int, longest: int) -> Array:
    """(directions, top, lengths): the runs of each level and length, both from 1."""
    reached = np.zeros((len(shifts), longest + 2, top + 1), np.int32)  # runs of at least that length
    so_far, most = np.zeros((len(shifts), len(levels)), np.uint16), 1
    for span in range(len(spans)):
        for way in range(len(shifts)):
            for at in range(spans[span, 0], spans[span, 1]):
                before = at - shifts[way]
                so_far[way, at] = so_far[way, before] * np.uint16(levels[before] == levels[at]) + 1
        for at in range(spans[span, 0], spans[span, 1]):
            for way in range(len(shifts)):
                reached[way, so_far[way, at], levels[at]] += 1
    for way in range(len(shifts)):
        for length in range(most + 1, longest + 1):
            for level in range(top + 1):
                if reached[way, length, level]:
                    most = length
    exact = np.empty((len(shifts), top, most))
    for way in range(len(shifts)):
        for level in range(top):
            for at in range(most):
                exact[way, level, at] = reached[way, at + 1, level + 1] - reached[way, at + 2, level + 1]
    return exact


@kernel
def neighbourhoods(levels: Array, spans: Array, shifts: Array, top: int) -> tuple[Array, Array, Array]:
    """By level: the voxels with each number of equal neighbours; those that have a neighbour at all; and
    the summed distance of these from their neighbours' mean level."""
    dependences = np.zeros((top, 2 * len(shifts) + 1))
    counted, distances = np.zeros(top), np.zeros(top)
    stretch = 1024  # a longer one than a span's lets the processor take many voxels at a time
    sums = np.empty((3, stretch), np.uint16)
    equal, present, total = sums[0], sums[1], sums[2]
    span, start, end = 0, spans[0, 0], spans[-1, 1]
    while start < end:
        size = min(np.uint64(stretch), end - start)
        equal[:], present[:], total[:] = 0, 0, 0
        for shift in shifts:
            own, before, after = levels[start:], levels[start - shift :], levels[start + shift :]
            for at in range(size):
                equal[at] += np.uint16(before[at] == own[at]) + np.uint16(after[at] == own[at])
                present[at] += np.uint16(before[at] != 0) + np.uint16(after[at] != 0)
                total[at] += before[at] + after[at]
        for at in range(size):
            level = levels[start + at]
            if level:
                row = np.uint64(level - 1)
                dependences[row, equal[at]] += 1
                if present[at]:
                    counted[row] += 1
                    distances[row] += abs(level - total[at] / present[at])
        start += size
        while span < len(spans) - 1 and spans[span, 1] <= start:
            span += 1
        start = max(start, spans[span, 0])
    return dependences, counted, distances


@kernel
def depths(flat: Array, spans: Array, strides: Array) -> Array:
    """Each voxel's city-block distance to the outside. `strides` are the shifts of all axes but the last."""
    found, one = np.zeros(len(flat), np.uint16), np.uint64(1)
    first, second = strides[0], strides[-1]
    for span in range(len(spans)):
        depth = np.uint16(0)
        for at in range(spans[span, 0], spans[span, 1]):
            depth = np.uint16(min(depth, min(found[at - first], found[at - second])) + 1)
            found[at] = depth
    for span in range(len(spans) - 1, -1, -1):
        depth, last = np.uint16(0), spans[span, 1] - one
        for back in range(spans[span, 1] - spans[span, 0]):
            at = last - back
            depth = min(found[at], np.uint16(min(depth, min(found[at + first], found[at + second])) + 1))
            found[at] = depth
    return found


@kernel
def zones(levels: Array, spans: Array, shifts: Array, depth: Array) -> Array:
    """(3, zones): the level, size and least depth of each connected part of one level.

    The first shift must be 1. Runs along it are joined by union-find.
    """
    links = np.zeros(len(levels), np.uint16)  # a bit for each other direction in which the level is the same
    first, one = spans[0, 0], np.uint64(1)
    for start in range(first, spans[-1, 1], np.uint64(4096)):
        own, bits = levels[start : min(start + np.uint64(4096), spans[-1, 1])], links[start:]
        for way in range(1, len(shifts)):
            other, bit = levels[start - shifts[way] :], np.uint16(1 << way)
            for at in range(np.uint64(len(own))):
                bits[at] |= bit * np.uint16(own[at] == other[at])
    lowest_bit = np.zeros(1 << len(shifts), np.uint8)
    for value in range(2, len(lowest_bit), 2):
        lowest_bit[value] = lowest_bit[value >> 1] + 1

    label = np.empty(len(levels), np.uint32)
    table = np.empty((4, len(levels)), np.uint32)  # of each run. Pages that stay unused cost nothing
    parent, level, size, least = table[0], table[1], table[2], table[3]
    count, root = 0, np.uint32(0)
    for span in range(len(spans)):
        for at in range(spans[span, 0], spans[span, 1]):
            new = links[at]
            if levels[at] == levels[at - one]:
                new &= ~links[at - one]  # the voxel before has made those links
            else:
                root = np.uint32(count)
                parent[root], level[root], size[root], least[root] = root, levels[at], 0, depth[at]
                count += 1
            while new:
                other_root = label[at - shifts[lowest_bit[new]]]
                new &= np.uint16(new - 1)
                while parent[other_root] != other_root:
                    parent[other_root] = parent[parent[other_root]]
                    other_root = parent[other_root]
                parent[max(root, other_root)] = min(root, other_root)
                root = min(root, other_root)
            label[at] = root
            size[root] += 1
            least[root] = min(least[root], depth[at])
    found, whole = np.empty((3, count), np.int64), 0
    for run in range(count - 1, -1, -1):
        above = parent[run]
        if above == run:
            found[0, whole], found[1, whole], found[2, whole] = level[run], size[run], least[run]
            whole += 1
        else:
            size[above] += size[run]
            least[above] = min(least[above], least[run])
    return found[:, :whole]
