"""`pictologics_hist.py IMAGE.npy`: prints Pictologics' best seconds for first-order features.

Its Numba needs an older NumPy than radloom pins, so it runs in an environment of its own.
"""

import sys
import timeit

import numpy as np
from pictologics.features import intensity


def first_order(values):
    intensity.calculate_intensity_features(values.astype(float))
    intensity.calculate_intensity_histogram_features(values.astype(np.int32) + 1)


if __name__ == "__main__":
    pixels = np.load(sys.argv[1]).ravel()
    print(min(timeit.repeat(lambda: first_order(pixels), number=1, repeat=40)))
