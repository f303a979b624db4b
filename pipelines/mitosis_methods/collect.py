"""The methods trained on `h2b-crops` alone: five folds, and repeats on composed sequences."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from mitoflow import __version__
from mitoflow.assays.contract import Method
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.examples import Examples, gather
from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.graph.train import GraphTask
from mitoflow.assays.mitosis.scores import calls
from mitoflow.assays.mitosis.stages import DEAD, SIX
from mitoflow.assays.mitosis.train import StageTask
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json
from mitoflow.training.loop import fit
from mitoflow.training.scores import class_scores
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent
FOLDS, REPEATS, RATIOS = 5, 3, (0.85, 0.5)


def part(examples: Examples, chosen: np.ndarray) -> Examples:
    arrays = examples.crops, examples.masks, examples.stages, examples.lengths
    return Examples(*(array[chosen] for array in arrays), examples.classes, examples.equalised)


def trained(workspace: Workspace, method: Method, training: Examples, seed: int) -> Classifier:
    """With the settings fixed beforehand, to the last step; nothing is chosen here."""
    changes = read_json(workspace.artifact(method, "tuned.json")) | {"seed": seed, "reports": 1}
    settings = workspace.method_params(method).train.model_copy(update=changes)
    kind: Any = GraphTask if method.name == "graph" else StageTask
    task = kind(training, part(training, np.arange(0, len(training.stages), 9)), settings, 0)
    *_, last = fit(task, settings)
    return task.classifier(last.network.eval())


def five_folds(workspace: Workspace, examples: Examples, groups: np.ndarray) -> dict[str, Any]:
    fold = (np.random.default_rng(1).permutation(groups.max() + 1) % FOLDS)[groups]
    called = np.zeros(len(fold), int)
    for number in range(FOLDS):
        classifier = trained(
            workspace, workspace.methods[0], part(examples, fold != number), number
        )
        with torch.no_grad():
            called[fold == number] = classifier.of_frames(examples.crops[fold == number]).argmax(1)
    return class_scores(examples.stages, called, examples.names)


def repeats(
    workspace: Workspace, examples: Mapping[str, Examples], groups: np.ndarray, ratio: float
) -> dict[str, Any]:
    """Each has its own split by group and its own seed. Test crops are only in test sequences."""
    rows = []
    for seed in range(REPEATS):
        inside = (
            np.random.default_rng([2, seed]).permutation(groups.max() + 1)[groups]
            < ratio * groups.max()
        )
        for method in workspace.methods:
            training, tested = (part(examples[method.name], rows) for rows in (inside, ~inside))
            classifier = trained(workspace, method, training, seed)
            with torch.no_grad():
                scores = calls(classifier, tested, tested.composed(100, seed)).scores()
            rows.append(
                {"method": method.name}
                | {
                    f"{kind}_{name}": scores[kind][name]
                    for kind in ("undecoded", "decoded")
                    for name in ("accuracy", "macro_f", "errors")
                }
                | {f"duration_{name}": value for name, value in scores["duration"].items()}
            )
    by_method = pd.DataFrame(rows).groupby("method", sort=False)
    return {
        name: runs.drop(columns="method").agg(["mean", "std"]).to_dict() for name, runs in by_method
    }


def compared(
    workspace: Workspace, examples: Mapping[str, Examples], groups: np.ndarray
) -> dict[str, Any]:
    return {
        "five_folds": five_folds(workspace, examples["graph"], groups),
        "composed": {str(ratio): repeats(workspace, examples, groups, ratio) for ratio in RATIOS},
    }


def main() -> None:
    workspace = Workspace(HERE)
    manifest = pd.concat([workspace.manifest("mitosis", name) for name in ("development", "test")])
    wide = gather(manifest, (*SIX, DEAD), Framing(wide=True))
    close = gather(manifest, SIX, Framing(wide=False, equalising=True))
    examples = {
        method.name: wide if method.name == "graph" else close for method in workspace.methods
    }
    groups = pd.factorize(manifest["group"], sort=True)[0]
    results = method_results(HERE) | compared(workspace, examples, groups)
    write_results(HERE, {"version": __version__} | results)


if __name__ == "__main__":
    main()
