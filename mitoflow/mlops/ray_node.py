"""All use of Ray's private API. pyproject.toml allows only the versions it is tested with.

`python -m mitoflow.mlops.ray_node` is Ray's own command line, without the process that reports on
its host. Even with usage statistics off, the dashboard's process asks the clouds' metadata
addresses which cloud this is, and after `ray start` tells Ray's makers that statistics are off.
No option stops it, and mitoflow needs nothing else from it.
"""

import argparse
from typing import Any

import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._private.runtime_env.context import RuntimeEnvContext
from ray._private.state import state
from ray._private.utils import update_envs
from ray.core.generated.common_pb2 import Language

RAY_LAUNCHER = ray_constants.SETUP_WORKER_FILENAME
# The cleaner needs Ray's dashboard, and without it outlives the job. Ray Data starts two processes.
UNUSED_CALLBACKS = {"PlacementGroupCleanerCallback", "DatasetsCallback"}


def leave_out(*helpers: str) -> None:
    for helper in helpers:
        getattr(Node, f"start_{helper}")  # fails if Ray renames it, where setting would not
        setattr(Node, f"start_{helper}", lambda *_, **__: None)


def launch_workers_with(script: str | None) -> None:
    """On the next node that this process starts. None is Ray's own."""
    ray_constants.SETUP_WORKER_FILENAME = script or RAY_LAUNCHER


def enter_runtime_environment(arguments: list[str]) -> list[str]:
    """What Ray's launcher does, but in this process. Returns the worker's script and arguments."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--serialized-runtime-env-context", dest="context")
    parser.add_argument("--language")
    known, worker = parser.parse_known_args(arguments)
    context = RuntimeEnvContext.deserialize(known.context or "{}")
    plain = RuntimeEnvContext(env_vars=context.env_vars)
    if vars(context) != vars(plain) or worker[0].startswith("-"):  # as under `uv run`
        context.exec_worker(worker, Language.PYTHON)
    update_envs(context.env_vars)
    return worker


def gpus_within_reach() -> float:
    """Those that the cluster has, or that its autoscaler may add: a group can stand at 0."""
    at_most = state.get_max_resources_from_cluster_config() or {}
    return max(ray.cluster_resources().get("GPU", 0), at_most.get("GPU", 0))


def trainer_class() -> Any:
    """Ray Train's trainer, without the callbacks that a fit here never uses.

    `TorchTrainer` would import torch twice more, and its rendezvous listens everywhere.
    """
    from ray.train.backend import Backend, BackendConfig
    from ray.train.v2._internal.execution.callback import WorkerGroupCallback
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    class NoDatasets(WorkerGroupCallback):  # type: ignore[misc]
        def before_init_train_context(self, workers: list[Any]) -> dict[str, list[None]]:
            return {"dataset_shard_provider": [None] * len(workers)}

    # NCCL needs the workers of a node to see each other's GPUs. The variable that also asks for
    # this does not reach the controller of a cluster that was started elsewhere.
    class SharedGpus(Backend):  # type: ignore[misc]
        share_cuda_visible_devices = True

    class SharedGpusConfig(BackendConfig):  # type: ignore[misc]
        backend_cls = SharedGpus

    class Trainer(DataParallelTrainer):  # type: ignore[misc]
        def __init__(self, work: Any, **options: Any) -> None:
            super().__init__(work, backend_config=SharedGpusConfig(), **options)

        def _create_default_callbacks(self) -> list[Any]:
            callbacks = super()._create_default_callbacks()
            used = (each for each in callbacks if type(each).__name__ not in UNUSED_CALLBACKS)
            return [NoDatasets(), *used]

    return Trainer


if __name__ == "__main__":
    from ray.scripts.scripts import main

    leave_out("api_server")
    main()
