"""What IBSI's families have in common. Their columns are named by IBSI's own tags."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from radloom.base import Section
from radloom.features.family import Family, NoOptions
from radloom.features.voxels import Voxels

# In the order of IBSI's reference manual.
MATRICES = ("cm", "rlm", "szm", "dzm", "ngt", "ngl")
FAMILIES = ("morph", "loc", "stat", "ih", "ivh", *MATRICES)
REFERENCE = "Zwanenburg A, et al. The Image Biomarker Standardization Initiative. Radiology 2020;295:328-338."

type Features = Mapping[str, tuple[str, str]]  # by column: IBSI's code, and a description


def ibsi_family(
    features: Features,
    compute: Callable[[Voxels, Any], Iterable[float]],
    method: Callable[[Any], str],
    options: type[Section] = NoOptions,
    **declared: Any,
) -> Family[Any]:
    """`compute` gives the values in the order of `features`, for a volume or for one slice."""

    def pooled(voxels: Voxels, chosen: Any) -> dict[str, float]:
        return dict(zip(features, compute(voxels, chosen), strict=True))

    usual: dict[str, Any] = {
        "compute": lambda view, chosen: pooled(view.voxels, chosen),
        "columns": lambda _: {name: text for name, (_, text) in features.items()},
        "codes": lambda _: {name: code for name, (code, _) in features.items()},
        "suits": "volumes",
    }
    return Family(options, method=method, reference=REFERENCE, pooled=pooled, gaps=True, **usual | declared)
