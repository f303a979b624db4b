"""A search on Ray Tune, with a run in MLflow for each trial. Import this inside a Ray session."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.basic_variant import BasicVariantGenerator

from mitoflow.assays.params import Range, TuneSettings
from mitoflow.errors import MitoflowError, last_line
from mitoflow.mlops.distributed import RESTARTS
from mitoflow.mlops.store import StoreError
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.trials import TRIAL, Trials, run_trial, trial_count, trial_name
from mitoflow.storage import fresh_folder, value_hash, write_json

FINISHED = "finished.json"


def run_search(
    search: TuneSettings,
    trials: Trials,
    tracker: Tracker,
    title: str,
    tags: dict[str, str],
    progress: Callable[[int, int], None],
) -> list[dict[str, Any]]:
    """Every trial's settings and reports. Each is written down as it ends."""
    log = _Log(trials, tracker, title, tags, lambda done: progress(done, trial_count(search)))
    # A trial of several workers waits on the head for its Ray Train run, which asks for the cores.
    needs = trials.share.resources if trials.workers == 1 else {"node:__internal_head__": 0.001}
    trial = tune.with_resources(
        tune.with_parameters(run_trial, trials=trials), tune.PlacementGroupFactory([needs])
    )
    space = {name: _domain(values, search) for name, values in search.space.items()}
    for log.variant in search.variants:
        results = tune.Tuner(
            trial,
            param_space=space | log.variant,
            tune_config=_config(search, trials, log.variant),
            run_config=tune.RunConfig(
                name="search",
                storage_path=str(fresh_folder(trials.folder / "ray")),
                callbacks=[log],
                stop=_OnFailure(log),
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=RESTARTS),
            ),
        ).fit()
        if log.failure or results.errors:
            cause = log.failure or last_line(results.errors[0])
            raise MitoflowError(f"the search of {tracker.method.registry_name} stopped: {cause}")
    return log.ended


def _domain(values: list[Any] | Range, search: TuneSettings) -> Any:
    if not isinstance(values, Range):
        return tune.grid_search(values) if search.search == "grid" else tune.choice(values)
    if values.integer:
        draw = tune.lograndint if values.log else tune.randint
        return draw(int(values.low), int(values.high) + 1)
    return (tune.loguniform if values.log else tune.uniform)(values.low, values.high)


def _config(search: TuneSettings, trials: Trials, variant: dict[str, Any]) -> Any:
    common = {"metric": "score", "mode": "max", "reuse_actors": True}
    if search.search == "grid":
        return tune.TuneConfig(
            search_alg=BasicVariantGenerator(max_concurrent=search.parallel), **common
        )
    import optuna
    from ray.tune.search.optuna import OptunaSearch

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # One at a time, the same trials are proposed again. Side by side, they must be asked for.
    again = [
        {name: trial["settings"][name] for name in search.space}
        for trial in trials.finished.values()
        if search.parallel > 1 and trial["variant"] == variant
    ]
    sampler = optuna.samplers.TPESampler(
        seed=trials.base.seed + len(again), n_startup_trials=max(2, search.trials // 3)
    )
    halving = ASHAScheduler(max_t=getattr(trials.base, "reports", 1), reduction_factor=3)
    return tune.TuneConfig(
        search_alg=OptunaSearch(sampler=sampler, points_to_evaluate=again),
        scheduler=halving if search.early_stopping else None,
        num_samples=search.trials,
        max_concurrent_trials=search.parallel,
        **common,
    )


class _Log(tune.Callback):  # type: ignore[misc]
    def __init__(
        self,
        trials: Trials,
        tracker: Tracker,
        title: str,
        tags: dict[str, str],
        progress: Callable[[int], None],
    ) -> None:
        self.tracker, self.title, self.tags, self.progress = tracker, title, tags, progress
        self.ledger: Path = trials.folder / FINISHED
        self.finished, self.earlier = dict(trials.finished), set(trials.finished)
        self.runs: dict[str, str | None] = {}  # None where an earlier attempt has logged it
        self.reports: dict[str, list[dict[str, Any]]] = {}
        self.ended: list[dict[str, Any]] = []
        self.variant: dict[str, Any] = {}
        self.failure = ""
        self.began = time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune saves its callbacks, and a database connection cannot be saved

    def _tracked(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except StoreError as error:
            self.failure = str(error)

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        if trial.trial_id not in self.runs:  # it is, if its worker died
            self.runs[trial.trial_id] = self._tracked(self._start_run, trial.config)

    def _start_run(self, config: dict[str, Any]) -> str | None:
        key = value_hash(self.tags["mlflow.parentRunId"], config)
        logged = value_hash(config) in self.earlier and self.tracker.tagged(TRIAL, key)
        if logged and logged.info.status == "FINISHED":
            return None
        name = trial_name(self.title, len(self.runs) + 1)
        return self.tracker.start(name, config, self.tags | {TRIAL: key})

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any
    ) -> None:
        self.failure = self.failure or result.get("refusal", "")
        reports = self.reports.setdefault(trial.trial_id, [])
        if result["metrics"] and (not reports or reports[-1]["step"] < result["step"]):
            seconds = round(time.monotonic() - self.began, 1)
            reports.append(result["metrics"] | {"step": result["step"], "seconds": seconds})
            if run := self.runs[trial.trial_id]:
                self._tracked(self.tracker.log, run, result["metrics"], result["step"])

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        if self.failure:  # it was cut short
            return
        self.on_trial_result(iteration, trials, trial, trial.last_result)  # a last one skips it
        if "refusal" in trial.last_result:
            return
        run, reports = self.runs[trial.trial_id], self.reports[trial.trial_id]
        number = list(self.runs).index(trial.trial_id) + 1
        metadata = {"trial": number, "variant": self.variant, "settings": dict(trial.config)}
        self.ended.append(metadata | {"reports": reports})
        self.finished.setdefault(value_hash(trial.config), self.ended[-1])
        write_json(self.ledger, self.finished, allow_nan=True)
        if run:
            if not reports:
                self._tracked(self.tracker.store.set_tag, run, "skipped", "too large")
            self._tracked(self.tracker.store.set_terminated, run)
        self.progress(len(self.ended))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.failure = self.failure or last_line(trial.get_error())


class _OnFailure(tune.Stopper):  # type: ignore[misc]
    def __init__(self, log: _Log) -> None:
        self.log = log

    def __call__(self, trial_id: str, result: Any) -> bool:
        return False

    def stop_all(self) -> bool:
        return bool(self.log.failure)
