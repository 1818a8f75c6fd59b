"""Lesions in volumes. Arrays run x, y, z, as nibabel's do."""

import nibabel
import numpy as np
import scipy

SPACING = (0.7, 0.7, 2.0)


def lesion(seed=0, shape=(56, 60, 24), spacing=SPACING, radius=7.0, contrast=300):
    """A textured CT in whole HU, and the mask of a lumpy ball that is off its centre."""
    random = np.random.default_rng(seed)
    noise, lumps = (scipy.ndimage.gaussian_filter(random.normal(size=shape), sigma) for sigma in (1, 2))
    centre = np.multiply(shape, spacing) / 2 + random.uniform(-1.5, 1.5, 3)
    distance = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) * spacing - centre, axis=-1)
    mask = distance < radius * (1 + 0.12 * (lumps / lumps.std()).clip(-2, 2))
    return np.rint(60 * noise / noise.std() + contrast * mask - 340).astype(np.int16), mask.astype(np.uint8)


def placed(arrays, affine=None):
    """Each array as a nibabel image."""
    affine = np.diag([*SPACING, 1]) if affine is None else affine
    return [nibabel.Nifti1Image(array, affine) for array in arrays]


def write_lesions(folder, count=16):
    """A sheet of nodules that are larger if malignant. One is a single voxel, and one a single slice."""
    folder.mkdir()
    lines = ["image,mask,label,patient"]
    for at in range(count):
        values, mask = lesion(at, (36, 36, 12), radius=2.5 + 2.5 * (at % 2))
        if at == 2:
            mask[:] = 0
            mask[18, 18, 6] = 1
        if at == 4:
            values, mask = values[..., 6:7], mask[..., 6:7]
        for name, image in zip((f"{at}.nii", f"{at}_mask.nii"), placed((values, mask)), strict=True):
            nibabel.save(image, folder / name)
        lines.append(f"{at}.nii,{at}_mask.nii,{('benign', 'malignant')[at % 2]},p{at}")
    (folder / "samples.csv").write_text("\n".join(lines))
    return folder
