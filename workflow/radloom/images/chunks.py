"""Long arrays are worked through in chunks, so that each step finds its input in the cache."""

from radloom.base import Array

CACHED = 1 << 16  # this many values and their temporaries stay in the processor's cache


def chunks(values: Array) -> list[Array]:
    """Views of a flat array."""
    return [values[start : start + CACHED] for start in range(0, len(values), CACHED)]
