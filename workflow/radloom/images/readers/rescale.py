"""Turns stored values into real ones, by a slope and an intercept."""

import numpy as np

from radloom.base import Array

SHORT = np.iinfo(np.int16)


class RealValues:
    """Gathers rescaled slices in the narrowest type that holds them, so that a CT stays at 16 bits."""

    def __init__(self, slices: int, spare: Array | None = None) -> None:
        """`spare` may be written over, if it is of the right size. It may be the stored slices themselves."""
        self._spare = spare
        self._slices = slices
        self._fractions = np.float64 if slices == 1 else np.float32
        self.values: Array = np.empty(0)

    def put(self, at: int, stored: Array, slope: float = 1, intercept: float = 0) -> None:
        plane = stored if (slope, intercept) == (1, 0) else self._rescaled(stored, slope, intercept)
        if not self.values.size:
            dtype, spare = plane.dtype.newbyteorder("="), self._spare
            if spare is not None and spare.itemsize == dtype.itemsize and spare.flags.c_contiguous:
                self.values = spare.view(dtype)
            else:
                self.values = np.empty((self._slices, *plane.shape), dtype)
        elif not np.can_cast(plane.dtype, self.values.dtype):
            with np.errstate(invalid="ignore"):  # slices that are still to come hold anything
                self.values = self.values.astype(np.result_type(plane, self.values))
        self.values[at] = plane

    def _rescaled(self, stored: Array, slope: float, intercept: float) -> Array:
        if stored.dtype.kind != "f" and float(slope).is_integer() and float(intercept).is_integer():
            ends = [int(end) * slope + intercept for end in (stored.min(), stored.max())]
            if all(SHORT.min <= number <= SHORT.max for number in (*ends, slope, intercept)):
                plane = stored.astype(np.int16)  # whatever wraps around on the way ends up right
                if slope != 1:
                    plane *= int(slope)
                plane += int(intercept)
                return plane
        return np.asarray(stored * np.float64(slope) + intercept, self._fractions)
