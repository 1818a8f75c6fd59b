"""The key of each job from the merged table on: a digest of its cohort, settings and code."""

from pathlib import Path

from radloom.cache.code import behind
from radloom.cache.keys import perturbed_key
from radloom.digests import digest
from radloom.learning.learners import BASELINES, CLINICAL, needs_tiles
from radloom.settings import Settings


def job_keys(
    settings: Settings,
    cohort: object,
    classes: list[str],
    conda: Path | None,
    notes: object = (),
    tiles: str = "",
) -> dict[str, str]:
    """Each key builds on the earlier ones, so that a change reaches every job after it.

    `notes` are what the report says of the cohort. `tiles` is the key of the tiles, if the finder runs.
    """
    keys: dict[str, str] = {}
    evaluation = settings.evaluation

    def key(step: str, *parts: object) -> str:
        return digest(list(keys.values()), parts, behind(f"steps/{step}.py").key(conda))

    if settings.mode == "evaluate":
        reading = {"tab", "on_missing_label", "classes", "positive", "patient", "covariates", "columns"}
        roles = settings.model_dump(mode="json", include=reading)
        keys["ingest"] = key("ingest", cohort, roles)
    else:
        stability = settings.stability.wanted and [
            settings.stability.min_icc,
            perturbed_key(settings, conda),
            evaluation.scheme,
        ]
        reading_images = settings.on_bad_image, settings.copies, settings.covariates
        keys["merge"] = key("merge", cohort, reading_images, stability)
    if settings.mode != "features":
        keys["split"] = key("split", classes, evaluation.for_splitting())
        jobs = {name: sets for name, sets in evaluation.jobs().items() if tiles or not needs_tiles(name)}
        jobs.update({name: [] for name in BASELINES if settings.covariates or name != CLINICAL})
        keys |= {  # all at once, since no classifier's key builds on another's
            f"evaluate.{name}": key(
                "evaluate",
                evaluation.for_fitting(name),
                [item.model_dump() for item in sets],
                tiles if needs_tiles(name) else "",
            )
            for name, sets in jobs.items()
        }
        keys["summarise"] = key("summarise", evaluation.model_dump(mode="json"))
        keys["model"] = key("model")
        keys["report"] = key("report", notes, settings.report.model_dump(mode="json"))
    keys["record"] = key("record", notes)
    return keys
