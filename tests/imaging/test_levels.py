import cv2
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


@given(st.integers(0, 2**16), st.floats(600, 60000))
def test_a_hot_pixel_leaves_no_trace(place, height):
    image, clean = FIELD.image.astype(np.float32), level(FIELD.image, 30).pixels
    ground = np.flatnonzero(cv2.dilate(clean, np.ones((5, 5))) < 0.06)
    image.flat[ground[place % len(ground)]] += height
    assert np.abs(level(image, 30).pixels - clean).max() < 0.1


def test_the_smallest_true_speck_is_no_hot_pixel():
    speck = np.zeros(FIELD.image.shape, np.float32)
    speck[63, 63] = 6000
    image = FIELD.image + cv2.GaussianBlur(speck, (0, 0), 0.6)
    assert level(image, 30).pixels[63, 63] > 1


def test_a_few_very_bright_nuclei_do_not_set_the_scale():
    image = (FIELD.image - 300.0) * np.where(np.isin(FIELD.nuclei, (1, 6, 11)), 20, 1)
    assert level(image, 30).signal == pytest.approx(level(FIELD.image, 30).signal, rel=0.2)
