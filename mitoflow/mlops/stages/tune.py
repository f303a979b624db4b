"""Searches a method's settings with Ray Tune, scored on validation data."""

from collections.abc import Callable
from typing import Any

from mitoflow.assays.contract import Method
from mitoflow.assays.params import TuneSettings
from mitoflow.errors import MitoflowError
from mitoflow.mlops.cluster import preloading, ray_session
from mitoflow.mlops.fingerprints import stage_code
from mitoflow.mlops.lineage import lineage_tags
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.training_inputs import Inputs, module_names, starting_model
from mitoflow.mlops.trials import TRIAL, Trials, trial_count, trial_name
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, folder_hash, read_json, value_hash, write_json

TRIALS = "trials.json"
SEARCH = "mitoflow.search"


def tune(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    out = workspace.artifact(method, "tuned.json")
    search: TuneSettings = workspace.method_params(method).tune
    out.unlink(missing_ok=True)
    if search.search == "none":
        with building(workspace.artifact(method, "search")) as record:
            write_json(record / TRIALS, [])
        write_json(out, {})
        return "No hyperparameter search was requested."

    stages = method.stages
    modules = module_names(stages.size_check, stages.scorer or stages.network)
    with preloading(["mitoflow.mlops.trials", *modules]):
        return _search(workspace, method, search, progress)


def _search(
    workspace: Workspace, method: Method, search: TuneSettings, progress: Callable[[int, int], None]
) -> str:
    patches = workspace.needed(method, "patches", "prepare")
    start = starting_model(workspace, method)
    train, compute = workspace.method_params(method).train, workspace.sections["compute"]
    base = type(train)(**train.model_dump() | search.override)
    # The name holds all that shapes the result, so that only the same search is resumed.
    shaping = search.model_dump(), base.model_dump(), folder_hash(patches), start and start.hash
    name = value_hash(*shaping, stage_code("tune", method))[:16]
    folder = workspace.state / "tune" / f"{method.registry_name}-{name}"
    tags = lineage_tags(workspace, read_json(patches / "data.json")["datasets"])
    tracker = Tracker(workspace, method)

    with tracker.watching():
        if earlier := tracker.tagged(SEARCH, name):
            run, title = tracker.reopen(earlier.info.run_id), earlier.info.run_name
        else:
            title = tracker.numbered(f"{method.name} search", SEARCH)
            params = search.model_dump() | {"trials": trial_count(search)}
            run = tracker.start(title, params, tags | {SEARCH: name})
        with ray_session() as session:
            from mitoflow.mlops.search import FINISHED, run_search

            trials = Trials(
                Inputs.of(method, patches, start, session),
                base,
                search.workers,
                session.share(search.parallel * search.workers, compute.gpu, compute.cores),
                session.disk,
                folder,
                read_json(folder / FINISHED) if (folder / FINISHED).is_file() else {},
            )
            nested = tags | {"mlflow.parentRunId": run}
            ended = run_search(search, trials, tracker, title, nested, progress)
        if not (ran := [trial for trial in ended if trial["reports"]]):
            raise MitoflowError("every trial was too large; narrow tune.space")
        # A trial that was stopped early is not compared with those that ran to the end.
        best = max(ran, key=lambda trial: (len(trial["reports"]), trial["reports"][-1]["score"]))
        score = best["reports"][-1]["score"]
        with building(workspace.artifact(method, "search")) as record:
            write_json(record / TRIALS, ended, allow_nan=True)
            if method.stages.search_figures:
                method.stages.search_figures.draw_search(ran, record)
            tracker.store.log_artifacts(run, str(record))
        tracker.log(run, {"score": score})
        _name_best(tracker, run, title, best, len(ended))
    write_json(workspace.artifact(method, "tuned.json"), best["settings"])
    return _best_in_words(best, len(ended))


def _best_in_words(best: dict[str, Any], trials: int) -> str:
    score = best["reports"][-1]["score"]
    return (
        f"The best of {trials} trials is trial {best['trial']}, which scores {score:.3f} on "
        f"validation data: {best['settings']}"
    )


def _name_best(tracker: Tracker, run: str, title: str, best: dict[str, Any], trials: int) -> None:
    tags = {"best": str(best["settings"]), "best_trial": trial_name(title, best["trial"])}
    for tag, text in (tags | {"mlflow.note.content": _best_in_words(best, trials)}).items():
        tracker.store.set_tag(run, tag, text)
    if winner := tracker.tagged(TRIAL, value_hash(run, best["settings"])):
        tracker.store.set_tag(winner.info.run_id, "best", "true")
