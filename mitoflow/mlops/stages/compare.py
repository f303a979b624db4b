"""Compares an assay's models over repeated splits, spread over Ray. It registers none."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from mitoflow.assays.contract import Method, declared
from mitoflow.errors import MitoflowError
from mitoflow.mlops.cluster import ray_session
from mitoflow.mlops.lineage import lineage_tags
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, write_json


def compare(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    if not (comparer := declared(method.assay).comparer):
        raise MitoflowError(f"{method.assay} has no comparison over repeated splits")
    manifest = pd.concat(
        [workspace.manifest(method.assay, part) for part in ("development", "test")]
    )
    params = workspace.params(method.assay)
    out = workspace.artifact(method.assay, "comparison")

    def spread(work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        import ray

        shared, remote, results = ray.put(work), ray.remote(_work), []
        for started in [remote.remote(shared, job) for job in jobs]:
            results.append(ray.get(started))
            progress(len(results), len(jobs))
        return results

    tracker = Tracker(workspace, method)
    tags = lineage_tags(workspace, sorted(set(manifest["dataset"])))
    with (
        tracker.running("comparison", params.model_dump()["compare"], tags) as run,
        ray_session(),
        building(out) as scratch,
    ):
        write_json(scratch / "comparison.json", comparer.compare(manifest, params, scratch, spread))
        tracker.store.log_artifacts(run, str(scratch))
    return f"Tables and figures: {out}"


def _work(work: Callable[[Any], Any], job: Any) -> Any:
    return work(job)
