"""Loops over voxels, compiled by Numba on first use and then cached.

Importing Numba takes a good part of a second, so families import these modules only when they compute.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(function, cache=True, error_model="numpy"))
    except RuntimeError:  # neither the installation nor the user's cache folder can be written
        return cast(Function, numba.njit(function, error_model="numpy"))
