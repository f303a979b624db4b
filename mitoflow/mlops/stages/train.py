"""The final fit, through Ray Train, with the settings that the search chose."""

from collections.abc import Callable

from mitoflow.assays.contract import Method, Trainer
from mitoflow.errors import MitoflowError
from mitoflow.learning.models import open_model, seal
from mitoflow.learning.settings import LoopSettings
from mitoflow.mlops import cluster
from mitoflow.mlops.distributed import Report, fit_on_ray
from mitoflow.mlops.estimating import estimate_on_ray
from mitoflow.mlops.fingerprints import stage_code
from mitoflow.mlops.tracking import Tracker, data_tags, lineage
from mitoflow.mlops.training_inputs import starting_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import folder_hash, fresh_folder, read_json, value_hash, write_json
from mitoflow.tables import write_table


def train(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    params, workers = workspace.method_params(method), workspace.sections["compute"].workers
    patches = workspace.needed(method, "patches", "prepare")
    tuned = (
        read_json(workspace.needed(method, "tuned.json", "tune"))
        if params.tune.search != "none"
        else {}
    )
    settings = type(params.train)(**params.train.model_dump() | tuned)
    steps = settings.steps if isinstance(settings, LoopSettings) else 1
    if isinstance(settings, LoopSettings) and settings.batch < workers:
        raise MitoflowError(
            f"train.batch is {settings.batch}, too few to share among {workers} workers"
        )
    start = starting_model(workspace, method)
    seen = read_json(patches / "data.json")
    if start:  # what it was fine-tuned from counts as seen too
        seen = {key: sorted({*seen[key], *start.description["data"][key]}) for key in seen}

    # Ray Train resumes any run of the same name, so the name holds all that shapes the result.
    described = settings.model_dump() | {"workers": workers}
    patches_hash = folder_hash(patches)
    name = value_hash(described, patches_hash, stage_code("train", method), start and start.hash)[
        :16
    ]
    tags = lineage(workspace) | {"patches.sha256": patches_hash} | data_tags(seen["datasets"])
    tracker = Tracker(workspace, method)
    history: dict[int, Report] = {}
    with tracker.running(f"{method.name} train", described, tags) as run:

        def on_report(report: Report) -> None:
            history[report["step"]] = report
            tracker.log(run, report["metrics"], report["step"])
            progress(report["step"], steps)

        progress(0, steps)
        folder = workspace.state / "train" / f"{method.registry_name}-{name}"
        if isinstance(settings, LoopSettings):
            trainer: Trainer = method.module("train")
            task = trainer.task(patches, settings, start)
            with cluster.ray_session(workspace, workers) as share:
                network = fit_on_ray(task, settings, workers, share, folder, on_report)
            out = fresh_folder(workspace.artifact(method, "model"))
            exported = task.export(network, out)
        else:
            out = fresh_folder(workspace.artifact(method, "model"))
            with cluster.ray_session(workspace, 1) as share:
                exported = estimate_on_ray(method, patches, settings, share, folder, out)
            on_report({"step": 1, "metrics": exported["validation"]})
        seal(
            out,
            {
                "assay": method.assay,
                "method": method.name,
                **exported,
                "settings": described,
                "data": seen,
            },
        )
        model_hash = open_model(out).hash
        tracker.log(run, {"validation": exported["validation"]})
        tracker.client.set_tag(run, "mitoflow.model", model_hash)

    record = {
        "model_hash": model_hash,
        "params": described,
        "tags": tags,
        "history": list(history.values()),
    }
    write_json(workspace.artifact(method, "training.json"), record)
    curve = [{"step": step} | report["metrics"] for step, report in history.items()]
    write_table(workspace.artifact(method, "curve.csv"), list(curve[0]), curve)
    score, data = exported["validation"]["score"], ", ".join(seen["datasets"])
    return f"Validation score {score:.3f} ({data}). Model: {out}"
