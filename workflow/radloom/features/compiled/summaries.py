"""The features that IBSI takes from a histogram or a texture matrix."""

import math

import numpy as np

from radloom.base import Array
from radloom.compiling import kernel


@kernel
def first_order(values: Array, counts: Array) -> tuple[float, ...]:
    """Of rising `values` that occur `counts` times, in the order of `features.first_order.STATISTICS`."""
    number = total = 0.0
    for at in range(len(values)):
        number += counts[at]
        total += counts[at] * values[at]
    mean = total / number

    # Percentiles 0, 10, 25, 50, 75, 90 and 100, interpolated linearly between ranks.
    percentiles, at, passed = np.empty(7), 0, counts[0]
    for which, share in enumerate((0.0, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0)):
        rank = share * (number - 1)
        while passed <= math.floor(rank):
            at += 1
            passed += counts[at]
        following = at
        if passed <= rank + 1 and passed < number:
            following += 1
            while not counts[following]:
                following += 1
        percentiles[which] = values[at] + (rank - math.floor(rank)) * (values[following] - values[at])
    least, p10, p25, median, p75, p90, most = percentiles

    second = third = fourth = from_mean = from_median = inner = inner_total = 0.0
    for at in range(len(values)):
        apart, count = values[at] - mean, counts[at]
        second += count * apart**2
        third += count * apart**3
        fourth += count * apart**4
        from_mean += count * abs(apart)
        from_median += count * abs(values[at] - median)
        if p10 <= values[at] <= p90:
            inner += count
            inner_total += count * values[at]
    robust = 0.0
    for at in range(len(values)):
        if p10 <= values[at] <= p90:
            robust += counts[at] * abs(values[at] - inner_total / inner)
    variance, flat = second / number, least == most
    return (
        mean,
        0.0 if flat else variance,
        0.0 if flat else third / number / variance**1.5,
        0.0 if flat else fourth / number / variance**2 - 3,
        median,
        least,
        p10,
        p90,
        most,
        p75 - p25,
        most - least,
        from_mean / number,
        robust / inner if inner else math.nan,
        from_median / number,
        math.sqrt(variance) / mean if mean else math.nan,
        (p75 - p25) / (p75 + p25) if p75 + p25 else math.nan,
    )


@kernel
def emphases(matrices: Array, sizes: Array, voxels: int) -> Array:
    """Means over a stack of (levels, sizes) matrices, in the order of `features.matrices.FORMULAS`."""
    stack, levels, columns = matrices.shape
    found, sums, by_level, by_size = np.zeros(17), np.empty(17), np.empty(levels), np.empty(columns)
    for index in range(stack):
        sums[:], by_level[:], by_size[:] = 0, 0, 0
        total = level_total = size_total = 0.0
        for row in range(levels):
            for column in range(columns):
                count = matrices[index, row, column]
                if count:
                    i2, j2 = (row + 1.0) ** 2, sizes[column] ** 2
                    for at, weight in enumerate(
                        (1 / j2, j2, 1 / i2, i2, 1 / (i2 * j2), i2 / j2, j2 / i2, i2 * j2)
                    ):
                        sums[at] += count * weight
                    sums[15] -= count * math.log2(count)
                    sums[16] += count * count
                    by_level[row] += count
                    by_size[column] += count
                    total += count
                    level_total += count * (row + 1)
                    size_total += count * sizes[column]
        for row in range(levels):
            sums[8] += by_level[row] ** 2
            sums[13] += by_level[row] * (row + 1 - level_total / total) ** 2
        for column in range(columns):
            sums[10] += by_size[column] ** 2
            sums[14] += by_size[column] * (sizes[column] - size_total / total) ** 2
        sums[9], sums[11], sums[12] = sums[8] / total, sums[10] / total, total * total / voxels
        sums[15] += total * math.log2(total)
        sums[16] /= total
        for at in range(17):
            found[at] += sums[at] / total / stack
    return found


@kernel
def tone_differences(counts: Array, distances: Array) -> tuple[float, float, float, float, float]:
    """Coarseness, contrast, busyness, complexity and strength, from the NGTDM's n and s by level."""
    voxels = all_distances = weighted = 0.0
    present = 0
    for at in range(len(counts)):
        voxels += counts[at]
        all_distances += distances[at]
        weighted += counts[at] * distances[at]
        present += counts[at] > 0
    if not voxels:
        return math.nan, math.nan, math.nan, math.nan, math.nan
    weighted /= voxels
    spread = changes = complexity = strength = 0.0
    for i in range(len(counts)):
        for j in range(i):
            if counts[i] and counts[j]:
                p, q = counts[i] / voxels, counts[j] / voxels
                spread += 2 * p * q * (i - j) ** 2
                changes += 2 * abs((i + 1) * counts[i] - (j + 1) * counts[j]) / voxels
                complexity += 2 * (i - j) * (p * distances[i] + q * distances[j]) / (p + q)
                strength += 2 * (p + q) * (i - j) ** 2
    return (
        1 / weighted if weighted else 1e6,
        spread / (present * (present - 1)) * all_distances / voxels if present > 1 else 0.0,
        weighted / changes if changes else 0.0 if present == 1 else math.nan,
        complexity / voxels,
        strength / all_distances if all_distances else 0.0,
    )


@kernel
def marginals(counts: Array, symmetric: bool) -> tuple[Array, Array, Array, Array, Array]:
    """`features.cooccurrence.Marginals`, with its last four as columns, of the matrices that hold a pair.

    The matrices are as `textures.pairs` gives them. A small lesion leaves most of their cells empty.
    """
    stack, top = len(counts), counts.shape[1] - 1
    p_i, p_j, p_k = np.zeros((stack, top)), np.zeros((stack, top)), np.zeros((stack, top))
    p_sum, others, held = np.zeros((stack, 2 * top - 1)), np.zeros((stack, 4)), 0
    for way in range(stack):
        total = i_total = j_total = 0.0
        for i in range(top):
            in_row = weighted = 0
            for j in range(top):
                in_row += counts[way, i + 1, j + 1]
                weighted += j * counts[way, i + 1, j + 1]
            total, i_total, j_total = total + in_row, i_total + i * in_row, j_total + weighted
        if not total:
            continue
        if symmetric:
            total, i_total, j_total = 2 * total, i_total + j_total, i_total + j_total
        for i in range(top):
            for j in range(top):
                count = counts[way, i + 1, j + 1] + symmetric * counts[way, j + 1, i + 1]
                if count:
                    p = count / total
                    p_i[held, i] += p
                    p_j[held, j] += p
                    p_sum[held, i + j] += p
                    p_k[held, abs(i - j)] += p
                    others[held, 0] -= p * math.log2(p)
                    others[held, 1] += p * p
                    others[held, 2] = max(others[held, 2], p)
                    others[held, 3] += p * (i - i_total / total) * (j - j_total / total)
        held += 1
    return p_i[:held], p_j[:held], p_sum[:held], p_k[:held], others[:held]
