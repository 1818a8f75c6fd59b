"""The area and volume of a mask's marching-cubes mesh (Lorensen and Cline, 1987), without building it.

The mesh passes half-way between each voxel inside and its neighbours outside. So its part in a cube of
2 x 2 x 2 voxels depends only on which corners are inside, and both measures are sums over 256 patterns.
"""

import itertools
import warnings
from functools import cache, lru_cache

import numpy as np
import skimage

from radloom.base import Array

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))  # corner k is bit k of a pattern
PATTERNS = np.arange(256)[:, None] >> np.arange(8) & 1  # (patterns, corners)


def area_and_volume(patterns: Array, spacing: tuple[float, ...]) -> tuple[float, float]:
    """`patterns` counts the cubes of each."""
    area, volume = (_by_pattern(spacing) @ patterns).tolist()
    return area, volume


@lru_cache(maxsize=64)
def _by_pattern(spacing: tuple[float, ...]) -> Array:
    pattern, normals, volumes = _triangles()
    areas = np.linalg.norm(normals / spacing, axis=1)
    return np.asarray(np.array([np.bincount(pattern, areas, 256), volumes]) * np.prod(spacing))


@cache
def _triangles() -> tuple[Array, Array, Array]:
    """In a cube of side 1: each triangle's pattern and vector area, and the volume of each pattern."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # NumPy's, of scikit-image
        meshes = [
            skimage.measure.marching_cubes(
                corners.reshape(2, 2, 2), 0.5, method="lorensen", gradient_direction="ascent"
            )
            for corners in PATTERNS[1:-1]
        ]
    triangles = np.concatenate([vertices[faces] for vertices, faces, *_ in meshes], dtype=float)
    pattern = np.repeat(np.arange(1, 255), [len(faces) for _, faces, *_ in meshes])
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
    # By the divergence theorem, a volume is the flux of z through the mesh and through the cube's top.
    volumes = np.bincount(pattern, triangles[:, :, 0].mean(axis=1) * normals[:, 0], 256) + _tops()
    # The classic table cuts a few patterns otherwise than their mirror images. Their mean has no handedness.
    turned = [
        PATTERNS @ (1 << (CORNERS[:, order] ^ mirror) @ (4, 2, 1))
        for order in itertools.permutations(range(3))
        for mirror in CORNERS
    ]
    return pattern, normals, volumes[turned].mean(axis=0)


def _tops() -> Array:
    """By pattern, the share of the cube's top that is inside the mesh. Diagonal corners are not joined."""
    top = PATTERNS[:, 4:]
    corners = top.sum(axis=1)
    diagonal = (corners == 2) & (top[:, 0] == top[:, 3])
    return np.where(diagonal, 1 / 4, np.array([0, 1 / 8, 1 / 2, 7 / 8, 1])[corners])
