"""Where things are: a coarse grid over the tissue's frame, and layers from its edge inwards."""

import numpy as np

from radloom.features.family import Family, NoOptions, View
from radloom.features.frames import blur, gradient
from radloom.features.tissue import find_tissue, log_level
from radloom.images.shrinking import resize

CELLS = 4
LAYERS = range(1, 6)  # layer 0, the outermost, is mostly partial volume
PERCENTILES = (10, 50, 90, 99)

COLUMNS = {
    **{
        f"layout_r{row}_c{column}_{name}": f"{formula} in row {row}, column {column} of {CELLS}"
        for name, formula in (
            ("intensity", "ln(0.1 + mean intensity)"),
            ("edge", "ln(0.003 + mean gradient)"),
        )
        for row in range(1, CELLS + 1)
        for column in range(1, CELLS + 1)
    },
    **{
        f"layout_layer{layer}_{name}": f"{formula} where 6 √depth is from {layer} to {layer + 1}"
        for layer in LAYERS
        for name, formula in (
            *((f"p{value}", f"ln(0.1 + percentile {value} of intensity)") for value in PERCENTILES),
            ("edge", "ln(0.003 + mean gradient)"),
        )
    },
}


def compute(view: View, _: NoOptions) -> dict[str, float]:
    tissue = view.shared(find_tissue)
    edges = gradient(blur(tissue.image, tissue.unit)) * np.float32(tissue.unit) + np.float32(0.003)
    values = [
        *log_level(resize(tissue.image, (CELLS, CELLS))).flat,
        *np.log(resize(edges, (CELLS, CELLS))).flat,
    ]
    layers = np.minimum(6 * np.sqrt(tissue.depth), 5).astype(np.uint8)
    for layer in LAYERS:
        inside = layers == layer if layer in layers else tissue.core
        ordered = np.sort(tissue.image[inside])
        values += [
            *log_level(ordered[np.multiply(PERCENTILES, len(ordered) - 1) // 100]),
            np.log(edges[inside].mean()),
        ]
    return dict(zip(COLUMNS, map(float, values), strict=True))


FAMILY = Family(
    NoOptions,
    compute,
    lambda _: COLUMNS,
    lambda _: "intensity and edge strength in a 4 × 4 grid and in five layers of depth",
    suits="whole images",
)
