"""pipelines.skops: the fitted pipelines, in a format that runs no code from the file."""

import io
from pathlib import Path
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


def dump(pipelines: list[Pipeline], seal: str) -> bytes:
    """`seal` ties the file to its model."""
    from radloom.learning.light_skops import skops  # it takes half a second

    buffer = io.BytesIO(skops.dumps(pipelines, compression=ZIP_DEFLATED, compresslevel=1))
    with ZipFile(buffer, "a") as archive:
        archive.comment = seal.encode()
    return buffer.getvalue()


def seal_of(path: Path) -> str:
    with ZipFile(path) as archive:
        return archive.comment.decode()


def read(path: Path) -> list[Pipeline]:
    from radloom.learning.light_skops import skops

    data = path.read_bytes()
    try:
        return list(skops.loads(data, trusted=TRUSTED))
    except skops.exceptions.UntrustedTypesFoundException:
        foreign = sorted(set(skops.get_untrusted_types(data=data)) - set(TRUSTED))
        raise RadloomError(
            f"{path} holds {some(foreign)}, which no radloom model does. It was not loaded."
        ) from None
