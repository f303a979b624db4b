"""The final fit, with the settings that the search chose. Networks go through Ray Train."""

import sys
from collections.abc import Callable
from contextlib import suppress

from mitoflow.assays.contract import Method
from mitoflow.disk import Disk
from mitoflow.inference.models import open_model, seal
from mitoflow.mlops.cluster import is_embedded, preloading, ray_session
from mitoflow.mlops.distributed import Fit, fit_estimator, fit_on_ray
from mitoflow.mlops.fingerprints import stage_code
from mitoflow.mlops.fit_folder import FitFolder, Report
from mitoflow.mlops.lineage import lineage_tags, recipe
from mitoflow.mlops.store import StoreError
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.training_inputs import Inputs, module_names, starting_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, folder_hash, read_json, value_hash, write_files, write_json
from mitoflow.tables import write_table
from mitoflow.training.settings import LoopSettings

WORKER_MODULES = (
    "ray.train.v2.api.data_parallel_trainer",
    "mitoflow.mlops.distributed",
    "mitoflow.training.quantisation",
    "torch.onnx",
)


def train(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    network = module_names(method.stages.network)
    with preloading([*WORKER_MODULES, *network] if network else []):
        return _train(workspace, method, progress)


def _train(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    params, compute = workspace.method_params(method), workspace.sections["compute"]
    patches = workspace.needed(method, "patches", "prepare")
    searched = params.tune.search != "none"
    tuned = read_json(workspace.needed(method, "tuned.json", "tune")) if searched else {}
    settings = type(params.train)(**params.train.model_dump() | tuned)
    steps, workers = (
        (settings.steps, compute.workers) if isinstance(settings, LoopSettings) else (1, 1)
    )
    start, seen = starting_model(workspace, method), read_json(patches / "data.json")
    if start:  # what it was fine-tuned from counts as seen too
        seen = {key: sorted({*seen[key], *start.description["data"][key]}) for key in seen}

    # The name holds all that shapes the result, so that only the same fit is resumed.
    described, patches_hash = settings.model_dump() | {"workers": workers}, folder_hash(patches)
    name = value_hash(described, patches_hash, stage_code("train", method), start and start.hash)
    folder = FitFolder(workspace.state / "train" / f"{method.registry_name}-{name[:16]}")
    tags = lineage_tags(workspace, seen["datasets"]) | {"patches.sha256": patches_hash}
    record = {"params": described, "tags": tags, "recipe": recipe(workspace)}
    tracker, out = Tracker(workspace, method), workspace.artifact(method, "model")

    with tracker.running(f"{method.name} train", described, tags) as run:

        def on_report(report: Report) -> None:
            progress(report["step"], steps)
            try:
                if not tracker.store.failure:
                    tracker.log(run, report["metrics"], report["step"])
            except StoreError as error:
                print(f"warning: {error}\nTraining goes on; `register` logs it.", file=sys.stderr)

        progress(0, steps)
        if method.stages.estimator and is_embedded() and not folder.finished():
            fit_estimator(method, patches, settings, Disk(), folder)
        if folder.finished():
            for report in folder.reports():
                on_report(report)
        else:
            with ray_session() as session:
                inputs = Inputs.of(method, patches, start, session)
                share = session.share(workers, compute.gpu, compute.cores)
                fit_on_ray(Fit(inputs, settings, workers, share, session.disk, folder), on_report)

        (files, exported), history = folder.model(), folder.reports()
        with building(out) as scratch:  # last of the outputs, so that it vouches for the others
            write_files(scratch, files)
            metadata = {"assay": method.assay, "method": method.name} | exported
            seal(scratch, metadata | {"settings": described, "data": seen})
            record |= {"model_hash": open_model(scratch).hash, "history": history}
            record |= {"validation": exported["validation"]}
            write_json(workspace.artifact(method, "training.json"), record, allow_nan=True)
            curve = [{"step": report["step"]} | report["metrics"] for report in history]
            write_table(workspace.artifact(method, "curve.csv"), list(curve[0]), curve)
        with suppress(StoreError):
            tracker.conclude_training(run, record)

    score, data = exported["validation"]["score"], ", ".join(seen["datasets"])
    return f"Validation score {score:.3f} ({data}). Model: {out}"
