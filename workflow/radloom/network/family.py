"""The `network` family, and the tiles that the same pass gives."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from radloom.base import Array
from radloom.features.family import Family, NoOptions
from radloom.network.weights import find_weights

if TYPE_CHECKING:
    from radloom.images.preprocess import Preprocessed

NAME = "network"
STATISTICS = {
    "mean": "Mean over the tokens",
    "max": "Maximum over the tokens",
    "std": "Standard deviation over the tokens",
    "class": "The class token's value (or the mean, where there is none)",
}
type Pass = Callable[[Array, tuple[int, int]], list[tuple[Array, Array]]]


class Choice(NamedTuple):
    """Which network, as the settings give it."""

    name: str
    precision: str

    def load(self) -> Pass:
        network: Pass = _by_name("running").load_network(*self)
        return network

    def has_gpu(self) -> bool:
        return bool(_by_name("running").has_gpu())


def _by_name(module: str) -> Any:
    """An import statement would put PyTorch into the key of everything that reads the settings."""
    return importlib.import_module(f"radloom.network.{module}")


@cache
def family_of(choice: Choice) -> Family[NoOptions]:
    def columns(_: NoOptions) -> dict[str, str]:
        return {
            f"{NAME}_l{layer}_{statistic}_{unit}": f"{text}, of unit {unit} in the network's layer {layer}"
            for layer, width in find_weights(choice.name).layers.items()
            for statistic, text in STATISTICS.items()
            for unit in range(width)
        }

    def method(_: NoOptions) -> str:
        *first, last = find_weights(choice.name).layers
        return (
            f"the mean, maximum, deviation and class token of layers {', '.join(map(str, first))} and {last} "
            f"of the frozen network {choice.name}, run in {choice.precision}"
        )

    def whole(working: Preprocessed) -> Array:
        values: Array = _by_name("embedding").embed(working, choice.load()).family
        return values

    return Family(NoOptions, None, columns, method, whole=whole)
