"""Types that every stage shares."""

from typing import Any

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, JsonValue

type Array = NDArray[Any]
type Json = dict[str, JsonValue]  # settings as a file records them


class Section(BaseModel):
    """A group of settings. Each stage declares its own."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )
