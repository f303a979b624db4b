"""A fit on Ray Train's workers. Only they import torch."""

import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method
from mitoflow.disk import Disk
from mitoflow.errors import MitoflowError, last_line
from mitoflow.mlops.cluster import Share, use_cores
from mitoflow.mlops.fit_folder import STATE, FitFolder, Report
from mitoflow.mlops.training_inputs import Inputs
from mitoflow.startup import importing
from mitoflow.storage import read_files
from mitoflow.training.settings import FitSettings, LoopSettings

RESTARTS = 3


@dataclass(frozen=True)
class Fit:
    inputs: Inputs
    settings: FitSettings
    workers: int
    share: Share
    disk: Disk
    folder: FitFolder  # on that disk
    trial: bool = False  # it waits for an answer to each report, and exports nothing

    def __post_init__(self) -> None:
        if isinstance(self.settings, LoopSettings) and self.settings.batch < self.workers:
            raise MitoflowError(
                f"train.batch is {self.settings.batch}, too few for {self.workers} workers"
            )


def fit_on_ray(job: Fit, on_report: Callable[[Report], None]) -> None:
    """Train, or continue from the folder's checkpoint. Earlier reports are passed on too."""
    job.disk.call(job.folder.refuse, "")
    finished = threading.Event()

    def follow() -> None:
        step, last = 0, False
        while not last:
            last = finished.wait(0.3)
            for report in job.disk.call(job.folder.reports, step):
                on_report(report)
                step = report["step"]

    with ThreadPoolExecutor(1) as follower:
        following = follower.submit(follow)
        try:
            _run_trainer(job)
        finally:
            finished.set()
    following.result()
    if refusal := job.disk.call(job.folder.refusal):
        raise MitoflowError(refusal)
    if not job.disk.call(job.folder.finished):
        raise KeyboardInterrupt  # Ray Train swallows it


def _run_trainer(job: Fit) -> None:
    with importing():
        import ray.train

        from mitoflow.mlops.ray_node import trainer_class

    on_interrupt = signal.getsignal(signal.SIGINT)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as storage:
        trainer = trainer_class()(
            _work,
            train_loop_config={"job": [ray.put(job)]},
            scaling_config=ray.train.ScalingConfig(
                num_workers=job.workers,
                use_gpu=bool(job.share.gpus),
                resources_per_worker=job.share.resources,
            ),
            run_config=ray.train.RunConfig(
                name=job.folder.path.name,
                storage_path=storage,
                failure_config=ray.train.FailureConfig(max_failures=RESTARTS),
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            raise MitoflowError(f"training failed: {last_line(error)}") from None
        finally:
            if signal.getsignal(signal.SIGINT) is not on_interrupt:
                signal.signal(signal.SIGINT, on_interrupt)


def _work(config: dict[str, Any]) -> None:
    import ray

    job: Fit = ray.get(config["job"][0])
    if job.disk.call(job.folder.refusal):
        return
    if isinstance(job.settings, LoopSettings):
        use_cores(job.share.threads)
    try:
        with job.inputs.opened() as (method, patches, start), tempfile.TemporaryDirectory() as out:
            if isinstance(job.settings, LoopSettings):
                _loop(job, method.task(patches, job.settings, start), Path(out))
            else:
                fit_estimator(method, patches, job.settings, job.disk, job.folder)
    except MitoflowError as error:
        job.disk.call(job.folder.refuse, str(error))
        raise  # or the other workers would wait for this one


def fit_estimator(
    method: Method, patches: Path, settings: FitSettings, disk: Disk, folder: FitFolder
) -> None:
    """In this process. It is one call, with no steps to share out or to resume."""
    with tempfile.TemporaryDirectory() as out:
        described = method.estimate(patches, settings, Path(out))
        disk.call(folder.keep, {"step": 1, "metrics": described["validation"]}, None)
        disk.call(folder.finish, read_files(Path(out)), described)


def _loop(job: Fit, task: Any, out: Path) -> None:
    import ray.train

    from mitoflow.training.checkpoints import load_state
    from mitoflow.training.loop import fit

    assert isinstance(job.settings, LoopSettings)
    leads = ray.train.get_context().get_world_rank() == 0
    device, state = _join_workers(job), out / STATE
    if earlier := job.disk.call(job.folder.state):
        state.write_bytes(earlier)
    for progress in fit(task, job.settings, state if earlier else None, device):
        report = {"step": progress.step, "metrics": progress.metrics}
        if leads:
            progress.save(state)
            job.disk.call(job.folder.keep, report, state.read_bytes())
        ray.train.report(report)
        if job.trial and not _may_go_on(job, progress.step):
            return
    if not leads:
        return
    network = task.network()
    load_state(state, network, [])
    state.unlink()
    described = task.export(network.eval(), out) if not job.trial else {}
    job.disk.call(job.folder.finish, read_files(out), described)


def _may_go_on(job: Fit, step: int) -> bool:
    """A trial that the search stops must end by itself, or its cores would stay reserved."""
    while (answer := job.disk.call(job.folder.answered, step)) is None:
        time.sleep(0.1)
    return answer


def _join_workers(job: Fit) -> Any:
    """Form torch's process group, listening on the leader's own address only; return the device."""
    import ray.train
    import torch
    from ray.train.collective import broadcast_from_rank_zero

    device, rank = torch.device("cpu"), ray.train.get_context().get_world_rank()
    if job.share.gpus:
        from ray.train.torch import get_device

        torch.cuda.set_device(device := get_device())
    if job.workers > 1:
        listener = socket.create_server((ray.util.get_node_ip_address(), 0)) if rank == 0 else None
        host, port = broadcast_from_rank_zero(listener and listener.getsockname())
        store = torch.distributed.TCPStore(  # type: ignore[attr-defined]
            host,
            port,
            job.workers,
            rank == 0,
            master_listen_fd=listener.detach() if listener else None,
        )
        backend = "nccl" if job.share.gpus else "gloo"
        torch.distributed.init_process_group(
            backend, store=store, rank=rank, world_size=job.workers
        )
    return device
