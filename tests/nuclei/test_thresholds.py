import numpy as np
import pytest

from mitoflow.nuclei.maps import Thresholds, logit
from mitoflow.nuclei.patches import Patch
from mitoflow.nuclei.thresholds import with_few_false_alarms
from tests.drawing import draw_field


@pytest.mark.parametrize(("allowed", "alarms"), [(0, 0), (0.15, 2), (1, 15)])
def test_sure_lets_through_only_the_false_alarms_allowed(allowed, alarms):
    drawn = draw_field(micronucleated=1)
    confidence = np.linspace(0.99, 0.75, 16)
    logits = np.array([-9, *map(logit, confidence)], np.float32)[drawn.micronuclei]
    # Only the first nucleus is labelled as having one, so the other 15 finds are false.
    patch = Patch(
        np.zeros(logits.shape, np.float32), drawn.nuclei, drawn.micronuclei, 30, True, np.array([1])
    )
    looks = [lambda _: np.stack([logits] * 3)[None]]
    sure = with_few_false_alarms(looks, [patch], Thresholds(), allowed).sure
    assert (confidence[1:] >= sure).sum() == alarms
