"""Five folds on the real crops, repeats on composed sequences, and the raw movie end to end."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.examples import Examples, gather
from mitoflow.assays.mitosis.scores import calls
from mitoflow.assays.mitosis.stages import SIX
from mitoflow.assays.mitosis.train import StageTask
from mitoflow.imaging.markers import read_markers
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json
from mitoflow.training.loop import fit
from mitoflow.training.scores import class_scores
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent
MOVIE = HERE / "raw/mitosis/h2b-movie"
FOLDS, REPEATS, RATIOS = 5, 3, (0.85, 0.5)
COUNTERS = dict(enumerate([*SIX[:5], *SIX[4:]], 1))  # early and late anaphase are two


def part(examples: Examples, chosen: np.ndarray) -> Examples:
    arrays = examples.crops, examples.masks, examples.stages, examples.lengths
    return Examples(*(one[chosen] for one in arrays), examples.classes, examples.equalised)


def trained(workspace: Workspace, method: Method, training: Examples, seed: int) -> Classifier:
    """With the settings fixed beforehand, to the last step; nothing is chosen here."""
    changes = read_json(workspace.artifact(method, "tuned.json")) | {"seed": seed, "reports": 1}
    settings = workspace.method_params(method).train.model_copy(update=changes)
    task = StageTask(training, part(training, np.arange(0, len(training.stages), 9)), settings, 0)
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
    return class_scores(examples.stages, called, SIX)


def repeats(
    workspace: Workspace, examples: Examples, groups: np.ndarray, ratio: float
) -> dict[str, Any]:
    """Each has its own split by group and its own seed. Test crops are only in test sequences."""
    rows = []
    for seed in range(REPEATS):
        inside = (
            np.random.default_rng([2, seed]).permutation(groups.max() + 1)[groups]
            < ratio * groups.max()
        )
        tested = part(examples, ~inside)
        for method in workspace.methods:
            classifier = trained(workspace, method, part(examples, inside), seed)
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
        name: own.drop(columns="method").agg(["mean", "std"]).to_dict() for name, own in by_method
    }


def raw_movie() -> dict[str, Any]:
    tables = mitoflow.predict(
        "mitosis", MOVIE / "images", HERE / "artifacts/movie", model=HERE / "model", interval=4.6
    )
    stages, right = tables["stages"], []
    for marker in read_markers(next(MOVIE.rglob("*P0037*.xml"))):
        if len(own := stages[stages["frame"] == marker.frame]):
            apart = np.hypot(own["x"] - marker.x, own["y"] - marker.y)
            hit = apart.min() < 30 and own["stage"][apart.idxmin()] == COUNTERS[marker.counter]
            right.append((hit, marker.counter > 4))
    hits, late = np.array(right).T
    return {
        "points": len(hits),
        "right": int(hits.sum()),
        "after_metaphase": int(late.sum()),
        "right_after_metaphase": int(hits[late].sum()),
        "tracks": len(tables["lineages"]),
        "fates": tables["mitoses"]["fate"].value_counts().to_dict(),
    }


def main() -> None:
    workspace, results = Workspace(HERE), method_results(HERE)
    manifest = pd.concat([workspace.manifest("mitosis", name) for name in ("development", "test")])
    examples, groups = (
        gather(manifest, len(SIX), True),
        pd.factorize(manifest["group"], sort=True)[0],
    )
    results |= {"raw_movie": raw_movie(), "five_folds": five_folds(workspace, examples, groups)}
    print(results["raw_movie"], results["five_folds"], flush=True)
    results["composed"] = {
        str(ratio): repeats(workspace, examples, groups, ratio) for ratio in RATIOS
    }
    write_results(HERE, results)


if __name__ == "__main__":
    main()
