"""What every family must do. A new one is tested by being there."""

import numpy as np
import pytest

import radloom
from radloom.cache.keys import Recipe
from radloom.features.extractor import Extractor
from radloom.features.family import View
from radloom.features.registry import BUILT_IN
from radloom.images.image import Image
from radloom.settings import load
from support.cohorts import disc, texture

SHAPE = (70, 83)
PICTURE, MASK = texture(3, SHAPE, lesion=40), disc(SHAPE, 24)
VOLUME = np.stack([texture(at, SHAPE) for at in range(3)])
TAPERING = np.stack([MASK, disc(SHAPE, 15), disc(SHAPE, 1, (30, 40))])
OTHER_OPTIONS = {"dwt": {"levels": 2}, "gabor": {"orientations": 4}, "glcm": {"levels": 8}}
OTHER_OPTIONS |= {"ivh": {"bins": {"count": 9}}, "morph": {"autocorrelation": False}}

every_family = pytest.mark.parametrize("name", BUILT_IN)


def extract(image, mask, families, **options):
    return radloom.extract(image, mask, {"features": {"families": families, **options}})


@every_family
def test_it_gives_the_columns_that_it_describes(name):
    extractor = Extractor(load({"features": {"families": [name]}}).features, masked=True)
    family, options, columns = BUILT_IN[name], extractor.options[name], extractor.columns
    view = View(Image(PICTURE[None].astype(np.float32)), MASK, extractor.options, [name])
    assert family.compute(view, options).keys() == columns.keys()
    assert extract(VOLUME, TAPERING, [name]).keys() == columns.keys()
    assert len(set(columns.values())) == len(columns) and family.method(options)


@every_family
def test_it_is_repeatable_and_leaves_its_input_alone(name):
    extractor = Extractor(load({"features": {"families": [name]}}).features, masked=True)
    values, mask = PICTURE[None].astype(np.float32), MASK[None].copy()
    first, again = (extractor(Image(values), mask)[name] for _ in range(2))
    assert np.array_equal(first, again, equal_nan=True) and (values == PICTURE).all() and (mask == MASK).all()


@every_family
@pytest.mark.parametrize("image", [np.zeros(SHAPE), np.full(SHAPE, 7.0), 1e6 * disc(SHAPE, 0.8, (35, 41))])
def test_it_is_finite_for_degenerate_images(name, image):
    for mask in [MASK, np.ones(SHAPE)] + ([] if BUILT_IN[name].needs_masks else [None]):
        values = np.array(list(extract(image, mask, [name]).values()))
        assert np.isfinite(values[~np.isnan(values)] if BUILT_IN[name].gaps else values).all()


@every_family
@pytest.mark.parametrize(("image", "mask"), [(PICTURE, MASK), (VOLUME, TAPERING)], ids=["picture", "volume"])
def test_it_gives_the_same_alone_as_among_the_others(name, image, mask):
    alone, among = extract(image, mask, [name]), extract(image, mask, list(BUILT_IN))
    np.testing.assert_equal(alone, {column: among[column] for column in alone})


@every_family
def test_its_key_changes_exactly_with_the_options_that_change_its_values(name):
    def key_and_values(**options):
        settings = load({"features": {"families": list(BUILT_IN), **options}})
        extractor = Extractor(settings.features, masked=True)
        values = extractor(Image(PICTURE[None].astype(np.float32)), MASK[None], [name])[name]
        return Recipe(settings, extractor, masked=True).families[name], values.tobytes()

    assert OTHER_OPTIONS.keys() == {
        other for other, family in BUILT_IN.items() if family.options.model_fields
    }
    key, values = key_and_values()
    for other, options in (OTHER_OPTIONS | {"bins": {"width": 20}}).items():
        other_key, other_values = key_and_values(**{other: options})
        assert (other_key == key) == (other_values == values), other
