"""Reads a user's Parquet table. Its columns of floats, which are most of it, stay on disk until needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from radloom.errors import RadloomError


class ParquetColumns:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading():
            self.file = pq.ParquetFile(self.path)
        schema = self.file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.names: list[str] = [name for name in schema.names if name not in index]
        self.floats = {
            each.name for each in schema if pa.types.is_floating(each.type) and each.name not in index
        }

    def others(self) -> pd.DataFrame:
        """The columns that are not `floats`, with the index that pandas stored."""
        names = [name for name in self.names if name not in self.floats]
        with self._reading():
            frame: pd.DataFrame = self.file.read(names, use_pandas_metadata=True).to_pandas()
        return frame

    def read(self, name: str) -> pd.Series:
        with self._reading():
            return pd.Series(self.file.read([name], use_threads=False)[name].to_numpy())

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise RadloomError(f"{self.path} is a damaged Parquet file ({error}).") from None
