"""Where cached files are, from the results folder."""

import os
import re
from pathlib import Path

from radloom.cache.atomic import UNFINISHED
from radloom.locations import STATE

FORMAT_VERSION = 1  # of the per-image files and the merged table. docs/outputs.md describes them
PER_IMAGE = ("preprocessed", "features")
KEY = re.compile(r"\b[0-9a-f]{32}\b")
NAME = re.compile(
    r"[0-9a-f]{32}\.(npy|mask\.npy|json|sketch|parquet|(tiles|network|perturbed)\.npy|(bad|empty)\.txt)"
)
SHARDS, FITS, EXAMPLES = f"{STATE}/shards", f"{STATE}/fits", f"{STATE}/examples"


def array_path(key: str, suffix: str = "npy") -> str:
    return f"preprocessed/{key[:2]}/{key}.{suffix}"


def features_path(key: str, suffix: str = "parquet") -> str:
    return f"features/{key[:2]}/{key}.{suffix}"


def listing(root: Path) -> set[str]:
    """Every per-image file that radloom wrote, finished or not."""
    return {
        f"{folder}/{bucket.name}/{name}"
        for folder in PER_IMAGE
        for bucket in (root / folder).glob("[0-9a-f][0-9a-f]/")
        for name in os.listdir(bucket)
        if NAME.fullmatch(name) or name.endswith(UNFINISHED)
    }
