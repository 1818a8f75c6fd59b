"""What each job asks of the scheduler, from the size of its work."""

from dataclasses import dataclass
from typing import Any

from radloom.images.perturbation import KINDS
from radloom.learning.dataset import MOST_VALUES_HELD
from radloom.learning.finder.tiled import MOST_KEPT
from radloom.learning.learners import LEARNERS
from radloom.learning.settings import EvaluationSettings
from radloom.results.plan import Plan

IMAGES_PER_THREAD = 8  # fewer would not repay starting a process
MB_PER_FILE_MB = 100  # a compressed image, decoded and filtered
LARGEST_PICTURE_MB, MB_PER_VOLUME_MB = 20, 10  # larger scans are volumes, or are not compressed
NETWORK_MB, NETWORK_SECONDS = 3000, 3  # for a model of ViT-Base's size; the time is an image's, without a GPU
ASSUMED_ROWS, ASSUMED_COLUMNS = 20_000, 1000  # a user's table is not read until its job runs
TABLE_COPIES, BYTES_PER_ROW = 4, 8000  # the bytes are for a row's case, scores and thumbnail


@dataclass
class Demands:
    plan: Plan
    evaluation: EvaluationSettings
    model_threads = 6  # the final fit, and five for importance

    def shard_threads(self, wildcards: Any) -> int:
        shard = self.plan.shards[wildcards.shard]
        return int(max(1, min(64, shard.todo, shard.todo // IMAGES_PER_THREAD + shard.largest_megabytes)))

    def shard_memory(self, wildcards: Any, threads: int, attempt: int) -> int:
        largest = self.plan.shards[wildcards.shard].largest_megabytes
        each = 300 + max(MB_PER_FILE_MB * min(largest, LARGEST_PICTURE_MB), MB_PER_VOLUME_MB * largest)
        return int((500 + threads * each) * 2 ** (attempt - 1))

    def shard_minutes(self, wildcards: Any, attempt: int) -> int:
        shard = self.plan.shards[wildcards.shard]
        return int((10 + (0.3 * shard.images + 2 * shard.megabytes) / 60) * attempt)

    def tile_threads(self, wildcards: Any) -> int:
        untiled = self.plan.shards[wildcards.shard].untiled
        return int(max(1, min(64, untiled // IMAGES_PER_THREAD)))

    def tile_memory(self, wildcards: Any, threads: int, attempt: int) -> int:
        network = NETWORK_MB * 2 ** (attempt - 1) if self.plan.network_sha256 else 0
        return int(self.shard_memory(wildcards, threads, attempt) + network)

    def tile_minutes(self, wildcards: Any, attempt: int) -> int:
        seconds = (
            NETWORK_SECONDS * self.plan.shards[wildcards.shard].untiled if self.plan.network_sha256 else 0
        )
        return int(self.shard_minutes(wildcards, attempt) + seconds / 60 * attempt)

    def perturb_threads(self, wildcards: Any) -> int:
        unperturbed = self.plan.shards[wildcards.shard].unperturbed
        return int(max(1, min(64, unperturbed * len(KINDS) // IMAGES_PER_THREAD)))

    def perturb_minutes(self, wildcards: Any, attempt: int) -> int:
        network = (
            NETWORK_SECONDS * self.plan.shards[wildcards.shard].images if self.plan.network_sha256 else 0
        )
        return len(KINDS) * int(self.shard_minutes(wildcards, attempt) + network / 60 * attempt)

    def classifier_threads(self, wildcards: Any) -> int:
        """Classifiers run side by side. A slow one also spreads its folds."""
        spreads = LEARNERS[wildcards.classifier].slow or len(self.evaluation.jobs()) == 1
        return min(16, self.evaluation.folds * self.evaluation.repeats) if spreads else 1

    def table_memory(self, wildcards: Any, attempt: int) -> int:
        tiles = min(MOST_KEPT / 1e6, 3 * self._rows()) if self.plan.finds else 0
        held = min(self._rows() * (self.plan.columns or ASSUMED_COLUMNS), MOST_VALUES_HELD)
        megabytes = 1500 + tiles + (TABLE_COPIES * 8 * held + BYTES_PER_ROW * self._rows()) / 1e6
        return int(megabytes * 2 ** (attempt - 1))

    def table_minutes(self, wildcards: Any, attempt: int) -> int:
        evaluation = self.evaluation
        fits = evaluation.folds * evaluation.repeats * len(evaluation.sets())
        return int((20 + fits * min(self._rows(), evaluation.max_rows) / 1500) * attempt)

    def _rows(self) -> int:
        return sum(shard.images for shard in self.plan.shards.values()) or ASSUMED_ROWS
