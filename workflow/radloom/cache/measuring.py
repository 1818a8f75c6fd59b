"""The path of measure.py as jobs take it: each half runs only for what is not stored yet."""

import base64
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from radloom import measure
from radloom.base import Array, Json
from radloom.cache import arrays, atomic, keys, sketches, tile_files
from radloom.cache.feature_files import Block, FeatureFile, read_features, write_features
from radloom.cache.paths import array_path, features_path
from radloom.cache.shards import Measured, Task
from radloom.digests import digest
from radloom.errors import BadImage, EmptyMask
from radloom.features.extractor import Extractor
from radloom.images.preprocess import Preprocessed, Watch
from radloom.images.sketch import sketch
from radloom.settings import Settings


def prepare(task: Task, source: str, settings: Settings, watch: Watch | None = None) -> Preprocessed:
    """`source` is the folder that the task's paths start from."""
    image, *masks = task.sources(source)
    return measure.prepare(image, masks, settings.for_part(task.address.part), watch)


def store_arrays(root: Path, source: str, settings: Settings, tasks: Sequence[Task]) -> int:
    """For tasks that have the same files, which are read once. Returns how many there were."""
    image, *masks = tasks[0].sources(source)
    parts = [task.address.part for task in tasks]
    for task, working in zip(tasks, measure.prepare_parts(image, masks, settings, parts), strict=True):
        _store_array(root, settings.for_part(task.address.part), task, working)
    return len(tasks)


def _store_array(root: Path, settings: Settings, task: Task, working: Preprocessed | BadImage) -> None:
    """And its sketch, if one is wanted. Whichever is whole already is left alone."""
    key, hashes, sketch_key = task.address.array_key, task.address.hashes, task.address.sketch_key
    if isinstance(working, BadImage):
        suffix = "empty.txt" if isinstance(working, EmptyMask) else "bad.txt"
        atomic.write(root / array_path(key, suffix), str(working).encode())
        return
    if sketch_key and sketches.read(root, sketch_key) is None:
        atomic.write(root / array_path(sketch_key, "sketch"), sketch(working.source).tobytes())
    if (stored := arrays.read_description(root, key)) and arrays.read(root, key, stored):
        return
    about = arrays.Description(
        source_sha256=hashes[0],
        mask_sha256=hashes[1:],
        preprocess=settings.preprocess.model_dump(mode="json") | settings.for_reading(),
        versions=keys.array_code().versions(),
        facts=working.facts,
        thumbnail=base64.b64encode(working.thumbnail).decode(),
        kind=working.kind,
        source_files_sha256=sorted(task.address.members.get(task.scan.files[0], [])),
    )
    arrays.write(root, key, working.image, working.mask, about)


class FeatureStore:
    def __init__(
        self,
        root: Path,
        source: str,
        settings: Settings,
        masked: bool,
        family_keys: Mapping[str, str],
        tick: Callable[[], None],
        tile_index: dict[str, str],
    ) -> None:
        self._tile_index = tile_index
        self._root, self._source, self._settings = root, source, settings
        self._family_keys, self._tick = family_keys, tick
        self._extractor = extractor = Extractor(settings.features, masked)
        self._options: Json = {
            name: options.model_dump(mode="json") for name, options in extractor.options.items()
        }
        codes = [keys.family_code(name, settings) for name in extractor.families]
        self._versions = {name: version for code in codes for name, version in code.versions().items()}

    def fetch(self, task: Task) -> tuple[Measured, Array | None]:
        """One scan's record and values: read if they are stored and whole, otherwise computed."""
        root, key = self._root, task.address.features_key
        for refusal in task.refusals():
            if (root / refusal).exists():
                reason = (root / refusal).read_text("utf-8")
                return Measured(key, reason, empty_mask=refusal.endswith("empty.txt")), None
        about = arrays.read_description(root, task.address.array_key)
        try:
            file = about and (read_features(root / features_path(key)) or self._complete(task, about))
        except BadImage as error:
            atomic.write(root / features_path(key, "bad.txt"), str(error).encode())
            return Measured(key, str(error)), None
        if not about or not file:  # the array was damaged since it was written
            store_arrays(root, self._source, self._settings, [task])
            return self.fetch(task)
        hashes = about.array_sha256, about.mask_array_sha256, file.sha256
        return Measured(key, "", about.facts, about.thumbnail, *hashes), file.values

    def sketch(self, task: Task) -> Array:
        """Of a scan that is not bad."""
        if (found := sketches.read(self._root, task.address.sketch_key)) is None:  # damaged since
            store_arrays(self._root, self._source, self._settings, [task])
            found = sketches.read(self._root, task.address.sketch_key)
        assert found is not None
        return found

    def _complete(self, task: Task, about: arrays.Description) -> FeatureFile | None:
        """Compute the families whose blocks no earlier file holds, and write them all as one file."""
        root, array_key = self._root, task.address.array_key
        wanted = {name: digest(array_key, key) for name, key in self._family_keys.items()}
        shared = array_key[: keys.SHARED_DIGITS]
        earlier = filter(None, (read_features(root / features_path(shared + end)) for end in task.earlier))
        values = {
            block.family: block.values
            for file in earlier
            for block in file.blocks
            if wanted.get(block.family) == block.key
        }
        self._tick()
        for name in (name for name, family in self._extractor.families.items() if family.whole):
            path = tile_files.network_path(array_key, self._family_keys[name])
            values[name] = np.load(tile_files.checked(root, path, self._tile_index))
        if missing := [name for name in wanted if name not in values]:
            if not (working := arrays.read(root, array_key, about)):
                return None
            with measure.naming_the_file(task.scan.files[0]):
                values |= self._extractor(*working, missing)
        origin: Json = {
            "source_sha256": about.source_sha256,
            "mask_sha256": [*about.mask_sha256],
            "array_sha256": about.array_sha256,
            "preprocess": about.preprocess,
            "features": self._options,
            "versions": {**about.versions, **self._versions},
        }
        blocks = [Block(name, key, values[name]) for name, key in wanted.items()]
        return write_features(
            root / features_path(task.address.features_key), tuple(self._extractor.columns), blocks, origin
        )
