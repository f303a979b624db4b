import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.imaging.levels import level
from mitoflow.imaging.scale import nucleus_diameters, typical_diameter
from tests.drawing import draw_field

FIELD = draw_field()


@given(st.floats(1e-4, 1e3), st.floats(0, 5000))
def test_gain_and_offset_do_not_matter(gain, offset):
    changed = level((FIELD.image + offset) * gain, 30).pixels
    assert np.abs(changed - level(FIELD.image, 30).pixels).max() < 0.02


def test_a_lone_nucleus_under_uneven_light_is_still_one():
    image = np.random.default_rng(0).normal(300, 30, (1000, 1000)) + np.linspace(0, 600, 1000)
    image[:63, :63] += FIELD.image[:63, :63] - 300.0
    pixels = level(image, 30).pixels
    assert np.median(pixels[:63, :63][FIELD.nuclei[:63, :63] > 0]) == pytest.approx(1, abs=0.15)
    assert abs(pixels[100:].mean()) < 0.03


@pytest.mark.parametrize("diameter", [8, 30, 100])
def test_noise_is_not_stretched(diameter):
    assert not level(np.random.default_rng(0).normal(100, 5, (700, 700)), diameter).pixels.any()


@pytest.mark.parametrize("diameter", [10, 17, 30, 70, 150])
def test_the_rough_size_is_near(diameter):
    image = draw_field(shape=(diameter * 9,) * 2, diameter=diameter).image
    assert typical_diameter(nucleus_diameters(image)) == pytest.approx(diameter, rel=0.2)
