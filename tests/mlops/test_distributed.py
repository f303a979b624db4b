from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch

from mitoflow.mlops.cluster import ray_session
from mitoflow.mlops.distributed import Fit, fit_on_ray
from mitoflow.mlops.fit_folder import STATE, FitFolder
from mitoflow.training.checkpoints import load_state
from mitoflow.training.loop import fit
from mitoflow.training.settings import LoopSettings
from tests.running import ROOT
from tests.training.line import LineTask


def test_two_workers_train_one_model_on_shards(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    settings = LoopSettings(steps=20, batch=8, optimiser="sgd", learning_rate=0.02)
    (seen := tmp_path / "seen").mkdir()
    trainer = SimpleNamespace(task=lambda *_: LineTask(seen))
    inputs = SimpleNamespace(opened=lambda: nullcontext((trainer, None, None)))
    steps, folder = [], FitFolder(tmp_path / "run")
    with ray_session() as session:
        job = Fit(inputs, settings, 2, session.share(2, False), session.disk, folder)
        fit_on_ray(job, lambda report: steps.append(report["step"]))
    load_state(folder.path / STATE, network := LineTask().network(), [])

    first, second = (set(path.read_text().split()) for path in (tmp_path / "seen").iterdir())
    assert len(first) == len(second) == 80 and not first & second
    # Equal weights need both shards' gradients, averaged at every step.
    alone = list(fit(LineTask(), settings))[-1].network
    together, single = (
        torch.nn.utils.parameters_to_vector(n.parameters()).tolist() for n in (network, alone)
    )
    assert together == pytest.approx(single, abs=3e-3)
    assert steps == [5, 10, 15, 20]
