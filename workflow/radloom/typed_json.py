"""Dataclasses to JSON and back."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, cast

from pydantic import ConfigDict, TypeAdapter


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # Inside a list, since pydantic takes no configuration for a bare dataclass.
    return TypeAdapter(list[kind], config=ConfigDict(ser_json_inf_nan="constants"))


def dump[Value](value: Value, kind: type[Value]) -> bytes:
    return _adapter(cast(Any, kind)).dump_json([value])[1:-1]


def parse[Value](data: bytes, kind: type[Value]) -> Value:
    return cast(Value, _adapter(cast(Any, kind)).validate_json(b"[%b]" % data)[0])


def read[Value](path: Path, kind: type[Value]) -> Value:
    return parse(path.read_bytes(), kind)


def dump_lines[Value](values: Iterable[Value], kind: type[Value]) -> bytes:
    """One to a line. Parsing one long list takes several times the memory of its values."""
    return b"".join(dump(value, kind) + b"\n" for value in values)


def read_lines[Value](path: Path, kind: type[Value]) -> Iterator[Value]:
    with path.open("rb") as file:
        yield from (parse(line, kind) for line in file)
