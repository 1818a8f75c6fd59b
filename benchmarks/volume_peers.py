"""Another tool's features of volumes, in its own environment: `volume_peers.py TOOL SPACING ROUNDS < PAIRS`.

Each line of the input is an image and its mask, with a tab between them. Both tools resample linearly and use
bins of 25 HU. The output is JSON: the features of each pair, and the best CPU seconds for all of the pairs.
"""

import json
import logging
import sys
import time
import warnings


def pyradiomics(spacing):
    from radiomics import featureextractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = featureextractor.RadiomicsFeatureExtractor(
        binWidth=25, resampledPixelSpacing=[spacing] * 3, interpolator="sitkLinear", additionalInfo=False
    )
    return extractor.execute


def pictologics(spacing):
    """Without Moran's I, Geary's C and the intensity peaks, as by default."""
    from pictologics import RadiomicsPipeline

    families = ["intensity", "morphology", "texture", "histogram", "ivh"]
    steps = {
        "resample": {"new_spacing": (spacing,) * 3, "interpolation": "linear"},
        "discretise": {"method": "FBS", "bin_width": 25, "min_val": -1000},
        "extract_features": {
            "families": families,
            "include_spatial_intensity": False,
            "include_local_intensity": False,
        },
    }
    pipeline = RadiomicsPipeline(load_standard=False)
    pipeline.add_config("ours", [{"step": step, "params": params} for step, params in steps.items()])
    return lambda image, mask: pipeline.run(image, mask)["ours"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tool, spacing, rounds = sys.argv[1:]
    measure = {"pyradiomics": pyradiomics, "pictologics": pictologics}[tool](float(spacing))
    pairs, seconds = [line.rstrip("\n").split("\t") for line in sys.stdin], []
    for _ in range(int(rounds)):
        start = time.process_time()
        found = [measure(*pair) for pair in pairs]
        seconds.append(time.process_time() - start)
    rows = [{name: float(value) for name, value in row.items()} for row in found]
    json.dump({"seconds": min(seconds), "features": rows}, sys.stdout)
