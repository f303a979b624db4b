import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.training.fine_tuning import favour_lab, teacher, with_fixed_statistics
from mitoflow.training.layers import convolution

EXAMPLES = st.lists(st.tuples(st.floats(0.01, 100), st.sampled_from(["", "a", "b"])), min_size=1)


@given(EXAMPLES)
def test_the_labs_datasets_share_at_least_half_of_a_batch_equally(examples):
    weights, datasets = map(np.array, zip(*examples, strict=True))
    probabilities = favour_lab(weights, datasets)
    parts = [probabilities[datasets == name].sum() for name in set(datasets) - {""}]
    assert probabilities.sum() == pytest.approx(1)
    assert not parts or (sum(parts) > 0.499 and np.ptp(parts) < 1e-9)


def test_statistics_and_the_teacher_stay_as_they_were_while_the_network_learns():
    torch.manual_seed(0)
    network = with_fixed_statistics(convolution(1, 2))
    held, images = teacher(network), torch.rand(4, 1, 8, 8) + 5
    before = held(images).clone()
    network.train()(images).sum().backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    assert not network[1].running_mean.any() and torch.equal(held(images), before)
    assert not torch.equal(network(images), before)
