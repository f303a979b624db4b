"""The training loop on Ray Train's workers."""

import json
import tempfile
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitoflow.mlops import cluster  # isort: skip

import ray
import ray.train
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from mitoflow.learning.checkpoints import load_state
from mitoflow.learning.loop import Task, fit
from mitoflow.learning.settings import LoopSettings

STATE = "state.safetensors"
RESTARTS = 2
Report = dict[str, Any]  # `step` and `metrics`


def fit_on_ray(
    task: Task,
    settings: LoopSettings,
    workers: int,
    share: cluster.Share,
    folder: Path,
    on_report: Callable[[Report], None],
) -> torch.nn.Module:
    """Train, or continue from the last checkpoint in `folder`, and return the network."""
    folder.mkdir(parents=True, exist_ok=True)
    history = folder / "history.jsonl"
    history.touch()
    config = {"task": ray.put(task), "settings": settings, "threads": share.threads}
    trainer = TorchTrainer(
        _work,
        train_loop_config=config | {"meeting": folder / "rendezvous" if cluster.EMBEDDED else None},
        torch_config=_NoTcpStore() if cluster.EMBEDDED else None,
        scaling_config=ray.train.ScalingConfig(
            num_workers=workers, use_gpu=bool(share.gpus), resources_per_worker=share.resources
        ),
        run_config=ray.train.RunConfig(
            name=folder.name,
            storage_path=str(folder.parent),
            callbacks=[_History(history)],
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
            failure_config=ray.train.FailureConfig(max_failures=RESTARTS),
        ),
    )

    finished = threading.Event()

    def follow() -> None:
        passed, last = 0, False
        while not last:
            last = finished.wait(0.5)
            lines = history.read_text().split("\n")[:-1]
            for line in lines[passed:]:
                on_report(json.loads(line))
            passed = len(lines)

    with ThreadPoolExecutor(1) as follower:
        following = follower.submit(follow)
        try:
            with cluster.training_errors():
                result = trainer.fit()
        finally:
            finished.set()
    following.result()

    network = task.network()
    with result.checkpoint.as_directory() as saved:
        if load_state(Path(saved, STATE), network, []) < settings.steps:
            raise KeyboardInterrupt  # Ray returns the last checkpoint of a run that was stopped
    return network.eval()


def _work(config: dict[str, Any]) -> None:
    context = ray.train.get_context()
    rank, workers, device = context.get_world_rank(), context.get_world_size(), get_device()
    cluster.use_cores(config["threads"])
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if config["meeting"] and workers > 1:
        # A new file for each attempt, since a killed one leaves its addresses behind.
        place = broadcast_from_rank_zero(
            config["meeting"] / uuid.uuid4().hex if rank == 0 else None
        )
        place.parent.mkdir(exist_ok=True)
        backend = "nccl" if device.type == "cuda" else "gloo"
        torch.distributed.init_process_group(backend, place.as_uri(), rank=rank, world_size=workers)

    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch, STATE)
        if earlier := ray.train.get_checkpoint():
            earlier.to_directory(scratch)
        for report in fit(
            ray.get(config["task"]), config["settings"], state if earlier else None, device
        ):
            if rank == 0:
                report.save(state)
            checkpoint = ray.train.Checkpoint.from_directory(scratch) if rank == 0 else None
            ray.train.report({"step": report.step, "metrics": report.metrics}, checkpoint)


@dataclass
class _NoTcpStore(TorchConfig):  # type: ignore[misc]
    """torch's usual rendezvous listens on every interface. On one machine a file serves."""

    @property
    def backend_cls(self) -> Any:
        return Backend


class _History(ray.train.UserCallback):  # type: ignore[misc]
    """Keeps rank 0's reports beside the checkpoints, so that a resumed run has its whole curve."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def after_report(self, run_context: Any, metrics: list[Report], checkpoint: Any) -> None:
        with self.path.open("a") as stream:
            stream.write(json.dumps(metrics[0]) + "\n")
