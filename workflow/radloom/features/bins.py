"""IBSI's two ways to discretise values into grey levels."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from radloom.base import Array, Section
from radloom.errors import BadImage

MOST_LEVELS = 1024  # of a texture matrix


class Bins(Section):
    count: int | None = Field(None, ge=2, le=100_000)
    width: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if (self.count is None) == (self.width is None):
            raise ValueError("give either a count or a width, as in {count: 32} or {width: 25}")
        return self

    def discretise(self, values: Array, span: tuple[float, float], lowest: float | None) -> Array:
        """Levels from 1, as floats. `span` is the region's range, and `lowest` that of re-segmentation."""
        low, high = span
        levels = values.astype(np.float64)
        if self.count:
            levels -= low
            levels *= self.count
            levels /= high - low or 1
            np.minimum(levels, self.count - 1, out=levels)
        else:
            assert self.width
            levels -= low if lowest is None else float(np.float32(lowest))
            levels /= self.width
        np.floor(levels, out=levels)
        levels += 1
        return levels

    def top(self, span: tuple[float, float], lowest: float | None) -> int:
        """The number of levels, for a texture matrix."""
        top = self.count or int(self.discretise(np.array(span), span, lowest)[1])
        if top > MOST_LEVELS:
            raise BadImage(
                f"its values up to {span[1]:g} would fill {top:,} bins, over the limit of {MOST_LEVELS:,}; "
                "choose fewer or wider ones in features.bins"
            )
        return top

    def method(self, lowest: float | None) -> str:
        if self.count:
            return f"a fixed bin number of {self.count} over the region's range"
        start = "the region's lowest value" if lowest is None else f"{lowest:g}"
        return f"a fixed bin size of {self.width:g}, starting at {start}"


DEFAULT_BINS = Bins(count=32)
