"""Spreads a function over processes."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController, threadpool_limits

from radloom.errors import RadloomError

PLUGIN_MODULES = "radloom_plugin_"  # how their names start

_function: Callable[[Any], Any]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_thread() -> AbstractContextManager[object]:
    """Matrix products round differently on more threads, and small ones only get slower."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Results in order. Forked workers share the parent's imports and whatever `function` holds."""
    workers = min(workers, len(items))
    if workers <= 1:
        yield from map(function, items)
        return
    try:
        if sys.platform == "linux":
            with ProcessPoolExecutor(
                workers, multiprocessing.get_context("fork"), _remember, (function,)
            ) as pool:
                yield from pool.map(_call, items, chunksize=max(1, min(8, len(items) // (16 * workers))))
        else:
            yield from _without_fork(function, items, workers)
    except BrokenExecutor:
        raise RadloomError(
            "A worker was killed, perhaps for memory. Run the same command to go on, or use fewer --cores."
        ) from None


def _without_fork[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[Result]:
    """Unlike multiprocessing's, joblib's new processes do not run the user's script again."""
    import cloudpickle
    import joblib

    for module in [module for name, module in sys.modules.items() if name.startswith(PLUGIN_MODULES)]:
        cloudpickle.register_pickle_by_value(module)  # a new process could not import it
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        yield from joblib.Parallel(workers, return_as="generator")(map(joblib.delayed(function), items))


def _remember(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    threadpool_limits(1)  # the processes already fill the cores


def _call(item: Any) -> Any:
    return _function(item)
