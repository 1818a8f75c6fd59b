"""A small picture with its keypoints, by which a turned, zoomed, shifted or cropped copy is recognised.

It is made from the file alone, so no setting changes it. Keypoints are SIFT's (Lowe, IJCV 2004).
"""

from functools import cache

import cv2
import numpy as np

from radloom.base import Array
from radloom.images.image import Image
from radloom.images.shrinking import resize

SIDES = (64, 128)  # keypoints are found with the longer side between these
KEPT_SIDE = 96  # the most at which the picture is kept
KEYPOINTS = 96
BITS = 128

# One record for each image. A keypoint's signature is 128 bits, of it and of its mirror image.
SKETCH = np.dtype(
    [
        ("shape", np.uint8, 2),
        ("picture", np.uint8, (KEPT_SIDE, KEPT_SIDE)),  # at the top left
        ("count", np.uint8),
        ("points", np.float16, (KEYPOINTS, 2)),  # x and y in that picture, the strongest first
        ("signatures", np.uint64, (2, KEYPOINTS, 2)),
    ]
)


def sketch(image: Image) -> Array:
    cv2.setNumThreads(0)
    grey = _small(image)
    made = np.zeros((), SKETCH)
    rows, columns = made["shape"] = [
        max(1, round(size * min(1, KEPT_SIDE / max(grey.shape)))) for size in grey.shape
    ]
    made["picture"][:rows, :columns] = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
    keypoints, descriptors = cv2.SIFT.create(KEYPOINTS, contrastThreshold=0.005).detectAndCompute(grey, None)
    if keypoints:
        order = np.argsort([-point.response for point in keypoints], kind="stable")[:KEYPOINTS]
        size = made["count"] = len(order)
        scale = np.divide((columns, rows), grey.shape[::-1])
        # OpenCV's places are a quarter of a pixel too far, from the doubling with which SIFT starts.
        made["points"][:size] = (np.array([point.pt for point in keypoints])[order] + 0.25) * scale - 0.5
        made["signatures"][:, :size] = _signatures(np.asarray(descriptors)[order])
    return made


def picture_of(sketch: Array) -> Array:
    rows, columns = sketch["shape"]
    return np.asarray(sketch["picture"][:rows, :columns], np.float32)


def _small(image: Image) -> Array:
    """The middle slice in square pixels, stretched to 8 bits."""
    plane = image.values[len(image.values) // 2]
    plane = plane.mean(axis=2, dtype=np.float32) if plane.ndim == 3 else plane.astype(np.float32)
    if image.values.dtype.kind == "f":
        plane = np.nan_to_num(plane, posinf=0, neginf=0)
    extent = np.multiply(plane.shape, image.pixel_size)
    rows, columns = (
        np.maximum(np.rint(extent * np.clip(max(plane.shape), *SIDES) / extent.max()), 1).astype(int).tolist()
    )
    small = resize(plane, (rows, columns))
    small = -small if image.encoding.inverted else small
    low, high = np.percentile(small, [0.5, 99.5])
    return np.asarray(
        np.rint((small - low) * (255 / (high - low) if high > low else 0)).clip(0, 255), np.uint8
    )


def _signatures(descriptors: Array) -> Array:
    """(2, keypoints, 2). Signs of random projections: the share of differing bits measures an angle."""
    cells = np.sqrt(descriptors).reshape(-1, 4, 4, 8)  # rows, columns and directions
    mirrored = np.roll(cells[:, ::-1, :, ::-1], 1, axis=3)
    both = np.stack([cells, mirrored])
    # What all descriptors share would otherwise fix most of the bits.
    both -= both.mean(axis=(2, 3), keepdims=True)
    both -= both.mean(axis=4, keepdims=True)
    return np.packbits(both.reshape(2, -1, 128) @ _planes() > 0, axis=2).view(np.uint64)


@cache
def _planes() -> Array:
    """RandomState's stream never changes, so stored signatures stay comparable."""
    return np.linalg.qr(np.random.RandomState(0).standard_normal((128, BITS)))[0].astype(np.float32)
