from pathlib import Path

from mitoflow.mlops import cluster  # isort: skip

import psutil
import pytest
import torch

from mitoflow.learning.loop import fit
from mitoflow.learning.settings import LoopSettings
from mitoflow.mlops.distributed import fit_on_ray
from mitoflow.mlops.workspace import Workspace
from tests.learning.line import LineTask

ROOT = Path(__file__).parents[2]


def listening():
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    pids = {process.pid for process in family}
    return {c.laddr.ip for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"}


def test_two_workers_train_one_model_on_shards_and_on_loopback(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    settings = LoopSettings(steps=20, batch=8, optimiser="sgd", learning_rate=0.02)
    (tmp_path / "seen").mkdir()
    steps, addresses = [], set()

    def on_report(report):
        steps.append(report["step"])
        addresses.update(listening())

    with cluster.ray_session(Workspace(ROOT), 2) as share:
        network = fit_on_ray(
            LineTask(tmp_path / "seen"), settings, 2, share, tmp_path / "run", on_report
        )

    first, second = (set(path.read_text().split()) for path in (tmp_path / "seen").iterdir())
    assert len(first) == len(second) == 80 and not first & second
    # Equal weights need both shards' gradients, averaged at every step.
    alone = list(fit(LineTask(), settings))[-1].network
    together, single = (
        torch.nn.utils.parameters_to_vector(n.parameters()).tolist() for n in (network, alone)
    )
    assert together == pytest.approx(single, abs=3e-3)
    assert steps == [5, 10, 15, 20]
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
