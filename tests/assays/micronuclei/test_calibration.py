import numpy as np
import pytest

from mitoflow.assays.micronuclei.segment.calibration import least_confidence
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.patches import Patch
from tests.drawing import draw_field

DRAWN = draw_field(micronucleated=1)
CONFIDENCE = np.linspace(0.99, 0.75, 16)


class FindsEverything:
    def detect(self, levelled, diameter):
        return Detection(
            DRAWN.nuclei.copy(), DRAWN.micronuclei, confidence=np.append(0, CONFIDENCE)
        )


@pytest.mark.parametrize(("allowed", "alarms"), [(0, 0), (0.15, 2), (1, 15)])
def test_only_the_false_alarms_allowed_get_through(allowed, alarms):
    # Only the first nucleus is labelled as having one, so the other 15 finds are false.
    patch = Patch(DRAWN.image, DRAWN.nuclei, DRAWN.micronuclei, 30, True, np.array([1]))
    sure = least_confidence(FindsEverything(), [patch], allowed)
    assert (CONFIDENCE[1:] >= sure).sum() == alarms
