"""Compares an assay's models over repeated splits, spread over Ray. It registers none."""

from collections.abc import Callable, Sequence
from typing import Any

from mitoflow.mlops import cluster  # isort: skip

import pandas as pd
import ray

from mitoflow.assays.contract import Comparer, Method
from mitoflow.errors import MitoflowError
from mitoflow.mlops.tracking import Tracker, data_tags, lineage
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, write_json


def compare(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    if not method.has("compare"):
        raise MitoflowError(f"{method.assay} has no comparison over repeated splits")
    manifest = pd.concat(
        [workspace.manifest(method.assay, part) for part in ("development", "test")]
    )
    params, out = (
        workspace.params(method.assay),
        fresh_folder(workspace.artifact(method.assay, "comparison")),
    )
    comparer: Comparer = method.module("compare")

    def spread(work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        shared, remote, results = ray.put(work), ray.remote(_work), []
        for started in [remote.remote(shared, job) for job in jobs]:
            results.append(ray.get(started))
            progress(len(results), len(jobs))
        return results

    tracker, tags = (
        Tracker(workspace, method),
        lineage(workspace) | data_tags(sorted(set(manifest["dataset"]))),
    )
    with (
        tracker.running("comparison", params.compare.model_dump(), tags) as run,
        cluster.ray_session(workspace, 1),
    ):
        write_json(out / "comparison.json", comparer.compare(manifest, params, out, spread))
        tracker.client.log_artifacts(run, str(out))
    return f"Tables and figures: {out}"


def _work(work: Callable[[Any], Any], job: Any) -> Any:
    return work(job)
