"""IBSI's statistics of the region's values."""

import math

from radloom.features.family import NoOptions
from radloom.features.first_order import statistics
from radloom.features.ibsi import ibsi_family
from radloom.features.voxels import Voxels

CODES = "Q4LE ECT3 KE2A IPH6 Y12H 1GSF QG58 8DWT 84IY SALO 2OJQ 4FUA 1128 N72L 7TET 9S40"
FEATURES = {
    **statistics("stat", "the values", CODES),
    "stat_energy": ("N8CA", "Energy: the sum of the squared values"),
    "stat_rms": ("5ZWQ", "Root mean square of the values"),
}


def compute(voxels: Voxels, _: NoOptions) -> list[float]:
    from radloom.features.compiled import summaries

    values, counts = voxels.distinct
    energy = float(counts @ (values * values))
    return [*summaries.first_order(values, counts), energy, math.sqrt(energy / len(voxels.values))]


FAMILY = ibsi_family(FEATURES, compute, lambda _: "18 intensity statistics")
