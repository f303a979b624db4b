"""Tables II and III beside the published values, and checks of the default model."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import mitoflow
from mitoflow.assays.contract import Method
from mitoflow.assays.divisions.clips import Clip, read_clip
from mitoflow.assays.divisions.examples import FRAME, TARGET, Examples, clip_examples
from mitoflow.assays.divisions.lenet.detector import judge
from mitoflow.assays.divisions.lenet.train import LenetTask
from mitoflow.assays.divisions.published.candidates import LINKED, VIEWER
from mitoflow.assays.divisions.scores import balanced, patch_scores, validate
from mitoflow.inference.runtime import Forward
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json
from mitoflow.training.export import as_function
from mitoflow.training.loop import fit
from pipelines.divisions import other_movies
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent
RAW = HERE / "raw/divisions"
SCORES = ("sensitivity", "specificity", "auc", "f_score")
# The settings of each row, and what the paper reports for it.
TABLE_II: dict[str, tuple[dict[str, Any], tuple[float, ...]]] = {
    "1 MNIST": (
        {"digits": str(RAW / "mnist/mnist_5k.csv.gz"), "rotation": 90, "steps": 2000},
        (0.68, 0.89, 0.88, 0.76),
    ),
    "2 plain": (
        {"rotation": 0, "centred": False, "centred_in_use": False},
        (0.98, 0.23, 0.75, 0.71),
    ),
    "3 90 degrees, test not centred": (
        {"rotation": 90, "centred_in_use": False},
        (1.00, 0.23, 0.64, 0.72),
    ),
    "4 90 degrees": ({"rotation": 90}, (0.81, 0.98, 0.92, 0.88)),
    "5 45 degrees": ({"rotation": 45}, (0.87, 0.93, 0.91, 0.89)),
}
TABLE_III = {"svm": (0.67, 0.94, None, 0.78), "lenet": (0.86, 0.92, None, 0.89)}


def validation_auc(forward: Forward, validation: Examples, settings: dict[str, Any]) -> float:
    return validate(partial(judge, forward, settings), validation)[1]["patch_auc"]


def table_ii(workspace: Workspace, test: Clip) -> dict[str, Any]:
    method = Method.named("divisions", "lenet")
    tuned = read_json(workspace.artifact(method, "tuned.json"))
    rows, patches = map(np.concatenate, zip(*clip_examples(test, VIEWER), strict=True))
    counted = np.flatnonzero(test.extent.holds(rows[:, FRAME:]))
    chosen = counted[balanced(rows[counted])]
    table = {}
    for name, (changes, published) in TABLE_II.items():
        settings = workspace.method_params(method).train.model_copy(update=tuned | changes)
        task = LenetTask(workspace.artifact(method, "patches"), settings, None)
        *_, last = fit(task, settings)
        forward, values = as_function(last.network.eval()), settings.model_dump()
        with torch.no_grad():
            if settings.digits:  # it has seen no cell, so it may prefer another frame than row 5
                options = [values | {"lobes_after": after} for after in range(LINKED)]
                values = max(options, key=partial(validation_auc, forward, task.validation))
            scores = patch_scores(
                rows[chosen, TARGET] == 1, judge(forward, values, patches[chosen])
            )
        table[name] = scores | {
            "lobes_after": values["lobes_after"],
            "training_patches": len(task.items),
            "published": dict(zip(SCORES, published, strict=True)),
        }
    return table


def main() -> None:
    workspace, results = Workspace(HERE), method_results(HERE)
    test = read_clip(workspace.manifest("divisions", "test").iloc[0].to_dict())
    scratch = mitoflow.predict(
        "divisions",
        RAW / "scratch",
        HERE / "artifacts/scratch",
        model=HERE / "model",
        wound=True,
        interval=60,
    )["fields"].iloc[0]
    results |= {
        "table_ii": table_ii(workspace, test),
        "table_iii": {
            name: results[name]["cetres"]["patches"]
            | {"published": dict(zip(SCORES, published, strict=True))}
            for name, published in TABLE_III.items()
        },
        "unseen": other_movies.unseen_movies(HERE / "model", RAW),
        "simulated": other_movies.simulated_movies(HERE / "model"),
        "other_cameras": other_movies.other_cameras(HERE / "model", test),
        "scratch": {
            name: scratch[name] for name in ("closure", "edge_speed", "edge_speed_unit", "left_out")
        },
    }
    write_results(HERE, results)


if __name__ == "__main__":
    main()
