"""Images to cached arrays, for one shard."""

import base64
from functools import partial
from pathlib import Path

from radloom.base import Record
from radloom.errors import BadImage, RadloomError
from radloom.images.picture import Picture
from radloom.images.preprocess import preprocess
from radloom.images.readers import decode, decode_masks
from radloom.parallel import parallel_map
from radloom.settings import Settings
from radloom.steps.job import Job
from radloom.store import artifacts, atomic, keys, shard_tables


def run(job: Job) -> Record:
    entries = shard_tables.read_entries(job.root, job.name)
    todo = [entry for entry in entries if not _is_stored(job.root, entry)]
    for _ in parallel_map(partial(make_array, job.root, job.settings), todo, job.threads):
        job.tick()
    return {}


def _is_stored(root: Path, entry: Record) -> bool:
    names = artifacts.array_files(entry["array_key"], masked=len(entry["paths"]) > 1)
    bad = root / artifacts.array_path(entry["array_key"], "bad.txt")
    return all((root / name).exists() for name in names) or bad.exists()


def read_pictures(paths: list[str], hashes: list[str]) -> tuple[Picture, list[Picture]]:
    """An image and its masks, from exactly the bytes that their key was made of."""
    contents = [Path(path).read_bytes() for path in paths]
    for path, data, expected in zip(paths, contents, hashes, strict=True):
        if keys.sha256(data) != expected:
            raise RadloomError(f"{path} changed during the run. Run the same command again.")
    return decode(contents[0]), decode_masks(contents[1:])


def make_array(root: Path, settings: Settings, entry: Record) -> None:
    key = entry["array_key"]
    try:
        picture, masks = read_pictures(entry["paths"], entry["hashes"])
        working = preprocess(picture, masks, settings.preprocess, settings.mask_label)
    except BadImage as error:
        atomic.write(root / artifacts.array_path(key, "bad.txt"), str(error).encode())
        return
    about = {
        "source_sha256": entry["hashes"][0],
        "mask_sha256": entry["hashes"][1:],
        "preprocess": settings.preprocess.model_dump(mode="json") | {"mask_label": settings.mask_label},
        "versions": keys.versions("array"),
        "facts": working.facts,
        "thumbnail": base64.b64encode(working.thumbnail).decode(),
    }
    artifacts.write_array(root, key, working.image, working.mask, about)
