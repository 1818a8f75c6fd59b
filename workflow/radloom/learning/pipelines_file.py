"""pipelines.skops: the fitted pipelines, in a format that runs no code from the file."""

import io
import sys
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from sklearn.pipeline import Pipeline

from radloom.errors import RadloomError
from radloom.wording import some

TRUSTED = [
    "numpy.dtype",
    "radloom.learning.baseline.Baseline",
    "radloom.learning.blocks.Blocks",
    "radloom.learning.forest.Forest",
    "radloom.learning.forest.Tree",
    "radloom.learning.logistic.Logistic",
    "radloom.learning.pairwise.Kernel",
    "radloom.learning.pairwise.Neighbours",
    "radloom.learning.pairwise.Pairwise",
    "radloom.learning.squash.Squash",
    "sklearn.feature_selection._univariate_selection.f_classif",
]
TORCH_ADAPTER = "sklearn.externals.array_api_compat.torch"


def dump(pipelines: list[Pipeline], seal: str) -> bytes:
    """`seal` ties the file to its model."""
    buffer = io.BytesIO(_skops().dumps(pipelines, compression=ZIP_DEFLATED, compresslevel=1))
    with ZipFile(buffer, "a") as archive:
        archive.comment = seal.encode()
    return buffer.getvalue()


def seal_of(path: Path) -> str:
    with ZipFile(path) as archive:
        return archive.comment.decode()


def read(path: Path) -> list[Pipeline]:
    data, skops = path.read_bytes(), _skops()
    try:
        return list(skops.loads(data, trusted=TRUSTED))
    except skops.exceptions.UntrustedTypesFoundException:
        foreign = sorted(set(skops.get_untrusted_types(data=data)) - set(TRUSTED))
        raise RadloomError(
            f"{path} holds {some(foreign)}, which no radloom model does. It was not loaded."
        ) from None


@cache
def _skops() -> Any:
    """skops imports all of scikit-learn. One adapter would load PyTorch, which takes over a second."""
    hidden = sys.modules.setdefault(TORCH_ADAPTER, None) is None  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        if hidden:
            del sys.modules[TORCH_ADAPTER]
    return skops.io
