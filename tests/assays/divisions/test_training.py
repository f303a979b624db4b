import pytest

from tests.stages import trained, workspace_with


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    small = {"prepare": {"most_negatives": 400}, "tune": {}, "train": {}}
    methods = dict.fromkeys(["sequence", "lenet", "svm"], small)
    folder = tmp_path_factory.mktemp("divisions")
    return workspace_with(folder, "divisions", simulation={"frames": 70}, **methods)


def test_the_sequence_network_learns_what_an_untrained_one_cannot_do(workspace):
    def f1(steps):
        return trained(workspace, "divisions", steps=steps, reports=1)[1]["simulated"]["events"][
            "f1"
        ]

    assert f1(1) < 0.6
    assert f1(150) > 0.85


@pytest.mark.parametrize(
    ("method", "changes"), [("lenet", {"steps": 60, "reports": 1}), ("svm", {})]
)
def test_the_published_methods_learn(workspace, method, changes):
    scores = trained(workspace, "divisions", method, **changes)[1]["simulated"]
    assert scores["candidates"]["recall"] > 0.9
    assert scores["patches"]["auc"] > 0.7
