"""A learner's outcomes as named arrays, for an .npz file."""

import json
from collections.abc import Mapping

import numpy as np

from radloom.base import Array
from radloom.learning.calibration import Calibration
from radloom.learning.outcome import Outcome, Outcomes

ARRAYS = ("probabilities", "predicted", "inner")


def pack(outcomes: Outcomes, prefix: str = "") -> dict[str, Array]:
    """A `prefix` lets several share one file."""
    flat: list[tuple[int | None, Outcome]] = [(None, outcome) for outcome in outcomes.folds]
    flat += [(value, outcome) for value, folds in outcomes.swept.items() for outcome in folds]
    about = [
        (value, each.inner_score, each.parameters, each.cutoffs, each.calibration and vars(each.calibration))
        for value, each in flat
    ]
    arrays: dict[str, Array] = {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)}
    for part in ARRAYS:
        pieces = [getattr(outcome, part) for _, outcome in flat]
        arrays |= {part: np.concatenate(pieces), f"{part}_ends": np.cumsum([len(piece) for piece in pieces])}
    return {prefix + name: array for name, array in arrays.items()}


def unpack(arrays: Mapping[str, Array], prefix: str = "") -> Outcomes:
    about = json.loads(arrays[f"{prefix}about"].tobytes())
    pieces = [np.split(arrays[prefix + part], arrays[f"{prefix}{part}_ends"][:-1]) for part in ARRAYS]
    outcomes = Outcomes([])
    for (value, score, parameters, cutoffs, calibration), probabilities, predicted, inner in zip(
        about, *pieces, strict=True
    ):
        folds = outcomes.folds if value is None else outcomes.swept.setdefault(value, [])
        folds.append(
            Outcome(
                probabilities,
                predicted,
                inner,
                score,
                parameters,
                cutoffs,
                calibration and Calibration(**calibration),
            )
        )
    return outcomes


def prefix_of(feature_set: str) -> str:
    """A set's name is the user's text, and may hold anything."""
    return f"{feature_set.encode().hex()}_"
