"""`kernel` has Numba compile a function on first use, and caches the result."""

import contextlib
import inspect
import pickle
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own, but quicker to start, and no fault of its files stops a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, which takes twice as long as the loading.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except OSError, EOFError, pickle.UnpicklingError:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    # Numba numbers a function's files without a lock, so jobs that start together on unlike processors
    # could get each other's code. The files are named after the function, so each build gets its own name.
    function.__qualname__ += f"_{_build(function.__module__)}"
    compiled = numba.njit(function, error_model="numpy")
    with contextlib.suppress(RuntimeError):  # no folder can be written, so each process compiles
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


@cache
def _build(module: str) -> str:
    processor = cpu_target.target_context.codegen().magic_tuple()
    source = inspect.getsource(sys.modules[module])
    return f"{zlib.crc32(repr((processor, numba.__version__, source)).encode()):08x}"
