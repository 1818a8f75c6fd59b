"""Runs the network on a picture, on a GPU if there is one."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers

from radloom.base import Array
from radloom.errors import RadloomError
from radloom.features.tiles.frame import resample
from radloom.network.weights import find_weights


def has_gpu() -> bool:
    return bool(torch.cuda.is_available())


@contextmanager
def _repeatable() -> Iterator[None]:
    """One thread, so that no number depends on the cores; and a GPU does not round float32 further."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(threads)


class Network:
    def __init__(self, name: str, precision: str) -> None:
        self._name, self._weights = name, find_weights(name)
        self._place = {"device": "cuda" if has_gpu() else "cpu", "dtype": getattr(torch, precision)}
        with _repeatable():
            self._model = self._load().to(**self._place).eval()
        self._options = {"output_hidden_states": True}
        if "interpolate_pos_encoding" in inspect.signature(self._model.forward).parameters:
            self._options["interpolate_pos_encoding"] = True

    def _load(self) -> Any:
        library: Any = transformers
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        try:
            model, loaded = library.AutoModel.from_pretrained(
                self._weights.folder,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
            )
        except Exception as error:  # whatever the files' content makes the library raise
            cause = " ".join(str(error).split())[:200]
            raise RadloomError(f"The network {self._name} cannot be loaded ({cause}).") from None
        if missing := sorted(key for key in loaded["missing_keys"] if "pooler" not in key):
            raise RadloomError(f"The network {self._name} has no weights for {missing[0]}. Copy it again.")
        return getattr(model, "vision_model", model)

    def __call__(self, pixels: Array, grid: tuple[int, int]) -> list[tuple[Array, Array]]:
        """For each layer: tokens as (rows, columns, width), and the class token. `pixels` span 0 to 1."""
        weights = self._weights
        resized = resample(pixels, (grid[0] * weights.patch, grid[1] * weights.patch)).clip(0, 1)
        colours = (resized - np.reshape(weights.mean, (-1, 1, 1))) / np.reshape(weights.deviation, (-1, 1, 1))
        with _repeatable(), torch.inference_mode():
            given = torch.from_numpy(colours[None]).to(**self._place)
            states = self._model(pixel_values=given, **self._options).hidden_states
            return [self._tokens(states[layer][0].float(), grid) for layer in weights.layers]

    def _tokens(self, state: Any, grid: tuple[int, int]) -> tuple[Array, Array]:
        if state.ndim == 3:  # a convolutional stage, with its channels first
            state = torch.nn.functional.interpolate(state[None], grid, mode="bilinear", antialias=True)
            state = state[0].flatten(1).T
        tokens = torch.nn.functional.layer_norm(state, state.shape[-1:]).cpu().numpy()
        if (extra := len(tokens) - grid[0] * grid[1]) < 0:
            raise RadloomError(
                f"The network {self._name} cannot be used: it does not describe each patch of a picture."
            )
        return tokens[extra:].reshape(*grid, -1), tokens[0] if extra else tokens.mean(axis=0)


load_network = cache(Network)
