"""Scores for labels that were too few to hold any out: the training is repeated without each."""

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from mitoflow.assays.contract import Method
from mitoflow.inference.models import Model, open_model, seal
from mitoflow.mlops.training_inputs import starting_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder
from mitoflow.training.settings import FitSettings, LoopSettings

FOLDS = 3


def folds(items: pd.DataFrame) -> list[pd.DataFrame]:
    """Whole groups, dealt out in turn so that each fold gets some of every kind of name."""
    places = pd.factorize(items["group"], sort=True)[0] % FOLDS
    return [fold for _, fold in items.groupby(places)]


def settings_of(workspace: Workspace, method: Method, model: Model) -> FitSettings:
    """Those that it was trained with, whatever `params.yaml` says now."""
    stored = {k: v for k, v in model.description["settings"].items() if k != "workers"}
    return type(workspace.method_params(method).train).parse(stored, f"{model.origin}: ", [])


def cross_validated(
    workspace: Workspace,
    method: Method,
    model: Model,
    trained_on: pd.DataFrame,
    parts: list[pd.DataFrame],
    announce: Callable[[str], None],
) -> dict[str, Counter[tuple[str, str]]]:
    """The outcomes on each part, from a model trained like this one on all but that part."""
    settings, params = settings_of(workspace, method, model), workspace.params(method.assay)
    start = starting_model(workspace, method, settings)
    outcomes: dict[str, Counter[tuple[str, str]]] = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for number, part in enumerate(parts, 1):
            announce(f"Cross-validating on your own data: fold {number} of {len(parts)}")
            patches, folder = (fresh_folder(Path(scratch, name)) for name in ("patches", "model"))
            rest = trained_on[~trained_on["group"].isin(part["group"])]
            method.stages.preparer.prepare(rest, params.method(method.name).prepare, patches)
            seal(folder, model.description | _fit(method, patches, settings, start, folder))
            outcomes |= method.stages.evaluator.outcomes(open_model(folder), part, params, model)
    return outcomes


def _fit(
    method: Method, patches: Path, settings: FitSettings, start: Model | None, folder: Path
) -> dict[str, object]:
    if not isinstance(settings, LoopSettings):
        return method.estimate(patches, settings, folder)
    import torch

    from mitoflow.training.loop import fit

    task = method.task(patches, settings, start)
    *_, last = fit(task, settings.model_copy(update={"reports": 1}))
    with torch.no_grad():
        return task.export(last.network.cpu().eval(), folder)
