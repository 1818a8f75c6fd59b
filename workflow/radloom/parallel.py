"""Spreads a function over processes."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController, threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_function: Callable[[Any], Any]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_thread() -> AbstractContextManager[object]:
    """Matrix products round differently on more threads, and small ones only get slower."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[Result]:
    """Results in order. Forked workers share the parent's imports and whatever `function` holds."""
    workers = min(workers, len(items))
    if workers <= 1:
        yield from map(function, items)
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    with ProcessPoolExecutor(workers, context, _remember, (function,)) as pool:
        yield from pool.map(_call, items, chunksize=max(1, min(8, len(items) // (16 * workers))))


def _remember(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    threadpool_limits(1)  # the processes already fill the cores


def _call(item: Any) -> Any:
    return _function(item)
