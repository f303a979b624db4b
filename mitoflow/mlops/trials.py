"""One trial of a search, on a worker."""

import os
import uuid
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from mitoflow.assays.params import TuneSettings
from mitoflow.disk import Disk
from mitoflow.errors import MitoflowError
from mitoflow.mlops.cluster import Share, use_cores
from mitoflow.mlops.distributed import Fit, fit_on_ray
from mitoflow.mlops.fit_folder import FitFolder, Report
from mitoflow.mlops.training_inputs import Inputs
from mitoflow.storage import value_hash
from mitoflow.training.settings import FitSettings, LoopSettings

TRIAL = "mitoflow.trial"


@dataclass(frozen=True)
class Trials:
    inputs: Inputs
    base: FitSettings
    workers: int
    share: Share
    disk: Disk
    folder: Path
    finished: dict[str, dict[str, Any]]  # by an earlier attempt, under the hash of their settings


def trial_count(search: TuneSettings) -> int:
    grid = (len(values) for values in search.space.values() if isinstance(values, list))
    return (prod(grid) if search.search == "grid" else search.trials) * len(search.variants)


def trial_name(search: str, number: int) -> str:
    return f"trial {number} of {search}"


def run_trial(config: dict[str, Any], trials: Trials) -> None:
    from ray import tune

    def report(metrics: dict[str, float], step: int) -> None:
        tune.report({"metrics": metrics, "score": metrics.get("score", 0.0), "step": step})

    try:
        if earlier := trials.finished.get(value_hash(config)):
            # Told the same scores, the search goes on as if it had never stopped.
            for past in earlier["reports"] or [{"step": 0}]:
                report(
                    {k: v for k, v in past.items() if k not in ("step", "seconds")}, past["step"]
                )
        else:
            _train(config, trials, report)
    except MitoflowError as error:  # as a result, since Tune would try an error again
        tune.report({"metrics": {}, "score": 0.0, "step": 0, "refusal": str(error)})


def _train(config: dict[str, Any], trials: Trials, report: Any) -> None:
    settings = type(trials.base)(**trials.base.model_dump() | config)
    if isinstance(settings, LoopSettings) and trials.workers == 1:
        use_cores(trials.share.threads)
    with trials.inputs.opened() as (method, patches, start):
        size_check, scorer = method.stages.size_check, method.stages.scorer
        if size_check and size_check.too_large(patches, settings):
            report({}, 0)
        elif scorer:
            report(scorer.score(patches, settings), 0)
        elif trials.workers > 1:
            _on_several_workers(trials, settings, report)
        else:  # with one worker, starting Ray Train would take longer than a short trial
            from mitoflow.training.loop import fit

            assert isinstance(settings, LoopSettings)
            for progress in fit(method.task(patches, settings, start), settings):
                report(progress.metrics, progress.step)


def _on_several_workers(trials: Trials, settings: FitSettings, report: Any) -> None:
    os.environ["TUNE_FUNCTION_THREAD_TIMEOUT_S"] = "120"  # how long Tune lets a stopped trial end
    folder = FitFolder(trials.folder / "ray" / uuid.uuid4().hex[:16])
    job = Fit(trials.inputs, settings, trials.workers, trials.share, trials.disk, folder, True)

    def pass_on(progress: Report) -> None:
        go_on = False
        try:
            report(progress["metrics"], progress["step"])  # exits if the search stops this trial
            go_on = True
        finally:
            trials.disk.call(folder.answer, progress["step"], go_on)

    fit_on_ray(job, pass_on)
