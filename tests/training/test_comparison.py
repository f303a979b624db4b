from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from mitoflow.training.comparison import difference, outcomes_of

ROWS = st.lists(st.tuples(*[st.sampled_from("abc")] * 4), min_size=1, max_size=30)


@given(ROWS)
def test_the_score_is_the_macro_f_and_swapping_the_models_mirrors_it(rows):
    groups, labels, *calls = zip(*rows, strict=True)
    first, second = (outcomes_of(zip(groups, labels, own, strict=True)) for own in calls)
    found, mirrored = difference(first, second), difference(second, first)
    assert found.new == pytest.approx(
        f1_score(labels, calls[0], labels=sorted(set(labels)), average="macro")
    )
    assert (found.new, found.old) == (mirrored.old, mirrored.new)
    if found.interval:
        assert found.interval == pytest.approx([-end for end in mirrored.interval[::-1]])


def test_the_interval_widens_when_errors_come_by_the_field():
    def missing(shares):
        return {
            str(field): Counter({("x", "x"): 100 - share, ("x", ""): share})
            for field, share in enumerate(shares)
        }

    perfect = missing([0] * 10)
    even, clumped = (difference(missing(one), perfect) for one in ([10] * 10, [0] * 9 + [100]))
    assert even.new == clumped.new
    assert np.ptp(even.interval) == 0 and even.interval[1] < 0
    assert clumped.interval[0] < -0.1 and clumped.interval[1] == 0
