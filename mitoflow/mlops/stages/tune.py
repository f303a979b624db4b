"""Searches a method's settings with Ray Tune, scored on validation data."""

import time
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

from mitoflow.mlops import cluster  # isort: skip

import optuna
from ray import tune as ray_tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.basic_variant import BasicVariantGenerator
from ray.tune.search.optuna import OptunaSearch

from mitoflow.assays.contract import Method, Range, TuneSettings
from mitoflow.errors import MitoflowError
from mitoflow.learning.models import Model
from mitoflow.learning.settings import LoopSettings
from mitoflow.mlops.tracking import Tracker, data_tags, lineage
from mitoflow.mlops.training_inputs import starting_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, read_json, value_hash, write_json

TRIALS = "trials.json"


def tune(workspace: Workspace, method: Method, progress: Callable[[int, int], None]) -> str:
    params = workspace.method_params(method)
    search: TuneSettings = params.tune
    out, record = workspace.artifact(method, "tuned.json"), workspace.artifact(method, "search")
    write_json(fresh_folder(record) / TRIALS, [])
    if search.search == "none":
        write_json(out, {})
        return "No search was asked for."
    patches = workspace.needed(method, "patches", "prepare")
    base = params.train.model_dump() | search.override
    tracker, tags = Tracker(workspace, method), lineage(workspace)
    tags |= data_tags(read_json(patches / "data.json")["datasets"])
    each = prod(map(len, search.space.values())) if search.search == "grid" else search.trials  # type: ignore[arg-type]
    trials = each * len(search.variants)
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    with (
        tracker.running(f"{method.name} search", search.model_dump(), tags) as run,
        cluster.ray_session(workspace, search.parallel) as share,
    ):
        trial = ray_tune.with_parameters(
            _trial,
            method=method,
            base=type(params.train)(**base),
            patches=patches,
            start=starting_model(workspace, method),
            threads=share.threads,
        )
        log = _NestedRuns(tracker, run, tags, lambda done: progress(done, trials))
        space = {name: _domain(values, search) for name, values in search.space.items()}
        for done, variant in enumerate(search.variants, 1):
            log.variant = variant
            storage = fresh_folder(workspace.state / "tune" / value_hash(str(patches))[:12])
            results = ray_tune.Tuner(
                ray_tune.with_resources(trial, {"cpu": share.cpus, "gpu": share.gpus}),
                param_space=space | variant,
                tune_config=_config(search, base),
                run_config=ray_tune.RunConfig(
                    name="search",
                    storage_path=str(storage),
                    callbacks=[log],
                    verbose=0,
                    failure_config=ray_tune.FailureConfig(fail_fast=True),
                ),
            ).fit()
            if results.errors:
                cause = str(results.errors[0]).strip().splitlines()[-1]
                raise MitoflowError(f"a trial of {method.registry_name} failed: {cause}")
            if len(log.ended) < each * done:  # Tune swallows Ctrl-C and returns what it has
                raise KeyboardInterrupt
        if not (ran := [one for one in log.ended if one["reports"]]):
            raise MitoflowError("every trial was too large; narrow tune.space")
        # A trial that was stopped early is not compared with those that ran to the end.
        best = max(ran, key=lambda one: (len(one["reports"]), one["reports"][-1]["score"]))
        score = best["reports"][-1]["score"]
        write_json(record / TRIALS, log.ended)
        if method.has("search"):
            method.module("search").draw_search(ran, record)
        tracker.log(run, {"score": score})
        tracker.client.set_tag(run, "best", str(best["settings"]))
        tracker.client.log_artifacts(run, str(record))
    write_json(out, best["settings"])
    return f"The best of {trials} trials scores {score:.3f} on validation data: {best['settings']}"


def _trial(
    config: dict[str, Any],
    method: Method,
    base: Any,
    patches: Path,
    start: Model | None,
    threads: int,
) -> None:
    """A trial has one worker, so it calls the loop directly and saves starting Ray Train."""
    settings, trainer = type(base)(**base.model_dump() | config), method.module("train")
    if isinstance(base, LoopSettings):
        cluster.use_cores(threads)
    if hasattr(trainer, "too_large") and trainer.too_large(patches, settings):
        ray_tune.report({"metrics": {}, "score": 0.0, "step": 0})
        return
    if hasattr(trainer, "score"):
        ray_tune.report(
            {
                "metrics": (scores := trainer.score(patches, settings)),
                "score": scores["score"],
                "step": 0,
            }
        )
        return
    from mitoflow.learning.loop import fit

    for report in fit(trainer.task(patches, settings, start), settings):
        ray_tune.report(
            {"metrics": report.metrics, "score": report.metrics["score"], "step": report.step}
        )


def _domain(values: list[Any] | Range, search: TuneSettings) -> Any:
    if not isinstance(values, Range):
        return ray_tune.grid_search(values) if search.search == "grid" else ray_tune.choice(values)
    if values.integer:
        draw = ray_tune.lograndint if values.log else ray_tune.randint
        return draw(int(values.low), int(values.high) + 1)
    return (ray_tune.loguniform if values.log else ray_tune.uniform)(values.low, values.high)


def _config(search: TuneSettings, base: dict[str, Any]) -> Any:
    common = {"metric": "score", "mode": "max", "reuse_actors": True}
    if search.search == "grid":
        return ray_tune.TuneConfig(
            search_alg=BasicVariantGenerator(max_concurrent=search.parallel), **common
        )
    sampler = optuna.samplers.TPESampler(
        seed=base["seed"], n_startup_trials=max(2, search.trials // 3)
    )
    halving = ASHAScheduler(max_t=base.get("reports", 1), reduction_factor=3)
    return ray_tune.TuneConfig(
        search_alg=OptunaSearch(sampler=sampler),
        scheduler=halving if search.early_stopping else None,
        num_samples=search.trials,
        max_concurrent_trials=search.parallel,
        **common,
    )


class _NestedRuns(ray_tune.Callback):  # type: ignore[misc]
    """Gives each trial an MLflow run under the search's."""

    def __init__(
        self, tracker: Tracker, parent: str, tags: dict[str, str], progress: Callable[[int], None]
    ) -> None:
        self.tracker, self.progress = tracker, progress
        self.tags = tags | {"mlflow.parentRunId": parent}
        self.runs: dict[str, str] = {}
        self.reports: dict[str, list[dict[str, Any]]] = {}
        self.ended: list[dict[str, Any]] = []
        self.variant: dict[str, Any] = {}
        self.began = time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune saves its callbacks, and a database connection cannot be saved

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        name = f"trial {len(self.runs) + 1}"
        self.runs[trial.trial_id] = self.tracker.start(name, trial.config, self.tags)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any
    ) -> None:
        reports = self.reports.setdefault(trial.trial_id, [])
        if result["metrics"] and len(reports) < result["training_iteration"]:
            seconds = round(time.monotonic() - self.began, 1)
            reports.append(result["metrics"] | {"step": result["step"], "seconds": seconds})
            self.tracker.log(self.runs[trial.trial_id], result["metrics"], result["step"])

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.on_trial_result(iteration, trials, trial, trial.last_result)  # a last one skips it
        run, reports = self.runs[trial.trial_id], self.reports[trial.trial_id]
        if not reports:
            self.tracker.client.set_tag(run, "skipped", "too large")
        self.tracker.client.set_terminated(run)
        number = list(self.runs).index(trial.trial_id) + 1
        facts = {"trial": number, "variant": self.variant, "settings": dict(trial.config)}
        self.ended.append(facts | {"reports": reports})
        self.progress(len(self.ended))

    def on_experiment_end(self, trials: Any, **info: Any) -> None:
        for run in self.runs.values():
            if self.tracker.client.get_run(run).info.status == "RUNNING":
                self.tracker.client.set_terminated(run, "FAILED")
