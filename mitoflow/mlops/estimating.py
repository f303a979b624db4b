"""A fit that has no training loop, on one of Ray Train's workers."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from mitoflow.mlops import cluster  # isort: skip

import ray.train
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from mitoflow.assays.contract import Method, Trainer
from mitoflow.errors import MitoflowError

DESCRIBED = "described.json"


def estimate_on_ray(
    method: Method, patches: Path, settings: Any, share: cluster.Share, folder: Path, out: Path
) -> dict[str, Any]:
    """Write the model's files into `out`, and return its description."""
    shutil.rmtree(folder, ignore_errors=True)  # there is nothing to resume
    trainer = DataParallelTrainer(
        _work,
        train_loop_config={"method": method, "patches": patches, "settings": settings},
        scaling_config=ray.train.ScalingConfig(resources_per_worker={"CPU": share.cpus}),
        run_config=ray.train.RunConfig(name=folder.name, storage_path=str(folder.parent)),
    )
    with cluster.training_errors():
        trainer.fit().checkpoint.to_directory(str(out))
    if not (out / DESCRIBED).is_file():
        raise MitoflowError(f"the fit of {method.registry_name} left no model")
    described = json.loads((out / DESCRIBED).read_bytes())
    (out / DESCRIBED).unlink()
    return described


def _work(config: dict[str, Any]) -> None:
    trainer: Trainer = config["method"].module("train")
    with tempfile.TemporaryDirectory() as scratch:
        described = trainer.estimate(config["patches"], config["settings"], Path(scratch))
        Path(scratch, DESCRIBED).write_text(json.dumps(described))
        ray.train.report(described["validation"], ray.train.Checkpoint.from_directory(scratch))
