"""Types that every stage shares."""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = dict[str, Any]


class Section(BaseModel):
    """A group of settings. Each stage declares its own."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )
