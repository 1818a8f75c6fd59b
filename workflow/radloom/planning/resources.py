"""What each job asks of the scheduler, from the size of its work."""

from collections.abc import Callable
from typing import Any

from radloom.store.plan import Plan

IMAGES_PER_THREAD = 8  # fewer would not repay starting a process
MB_PER_FILE_MB = 100  # a compressed image, decoded and filtered
MODEL_THREADS = 6  # the final fit, and five for importance
ASSUMED_TABLE = (20_000, 1000)  # a user's table is not read until its job runs


def shard_threads(plan: Plan) -> Callable[[Any], int]:
    def threads(wildcards: Any) -> int:
        shard = plan.shards[wildcards.shard]
        return int(max(1, min(64, shard["todo"], shard["todo"] // IMAGES_PER_THREAD + shard["largest_mb"])))

    return threads


def shard_memory(plan: Plan) -> Callable[..., int]:
    def megabytes(wildcards: Any, threads: int, attempt: int) -> int:
        each = 300 + MB_PER_FILE_MB * min(plan.shards[wildcards.shard]["largest_mb"], 50)
        return int((500 + threads * each) * 2 ** (attempt - 1))

    return megabytes


def shard_minutes(plan: Plan) -> Callable[..., int]:
    def minutes(wildcards: Any, attempt: int) -> int:
        shard = plan.shards[wildcards.shard]
        return int((10 + (0.3 * shard["images"] + 2 * shard["mb"]) / 60) * attempt)

    return minutes


def classifier_threads(plan: Plan) -> Callable[[Any], int]:
    """Classifiers run side by side. The forest, which takes longest, also spreads its folds."""
    evaluation = plan.settings["evaluation"]
    folds = min(16, evaluation["folds"] * evaluation["repeats"])
    return lambda wildcards: folds if wildcards.classifier == "bagging" or len(plan.classifiers) <= 2 else 1


def table_memory(plan: Plan) -> Callable[..., int]:
    rows, columns = (plan.images, plan.columns) if plan.shards else ASSUMED_TABLE
    return lambda wildcards, attempt: int((1500 + 4 * 8 * rows * columns / 1e6) * 2 ** (attempt - 1))


def table_minutes(plan: Plan) -> Callable[..., int]:
    rows, evaluation = plan.images or ASSUMED_TABLE[0], plan.settings["evaluation"]
    fits = evaluation["folds"] * evaluation["repeats"] * len(evaluation["feature_sets"] or "a")
    return lambda wildcards, attempt: int((20 + fits * min(rows, evaluation["max_rows"]) / 1500) * attempt)
