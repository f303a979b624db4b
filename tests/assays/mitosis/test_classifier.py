import numpy as np

from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.stages import SIX


def test_a_call_ignores_turns_and_mirrors_unless_it_is_surely_interphase():
    seen = []

    def first_pixels(flat):
        seen.append(len(flat))
        return 9 * flat[:, :6]

    crops = np.random.default_rng(0).integers(0, 30, (5, 8, 8)).astype(np.uint8)
    crops[0, 0, 0] = 255
    classifier = Classifier(first_pixels, SIX, 8, 0, True)
    probabilities = classifier.of_frames(crops)
    assert seen == [5] + 7 * [4] and probabilities[0, 0] > 0.99
    for view in (crops[1:, ::-1], crops[1:].swapaxes(1, 2)):
        np.testing.assert_allclose(classifier.of_frames(view), probabilities[1:], rtol=1e-5)
