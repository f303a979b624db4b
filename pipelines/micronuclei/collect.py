"""Gathers the study's figures into results.json, and its default model into model/."""

import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.datasets.manifest import read_manifest
from mitoflow.learning.models import open_model
from mitoflow.storage import read_json, write_json
from pipelines.micronuclei import checks, mixing, simulation

HERE = Path(__file__).parent
ARTIFACTS, RAW = HERE / "artifacts/micronuclei", HERE / "raw/micronuclei"
SCREENS = 4000


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(one) for key, one in value.items()}
    if isinstance(value, float):
        return None if value != value else round(value, 4)
    return value


def main() -> None:
    model = str(shutil.copytree(ARTIFACTS / "segment/model", HERE / "model", dirs_exist_ok=True))
    tested = read_manifest(ARTIFACTS / "manifest/test.json")
    truths = [read_truth(row, RAW) for row in tested.to_dict("records")]
    screen = pd.read_csv(HERE / "artifacts/lincs/conditions.csv").query(
        "measure == 'micronucleated'"
    )
    results = {
        method: {"model": open_model(ARTIFACTS / method / "model").hash}
        | read_json(ARTIFACTS / method / "metrics.json")
        for method in ("segment", "clsa")
    } | {
        "change_in_count": checks.count_changes([truth.image for truth in truths], model),
        "ht29": checks.against_ph3(RAW / "ht29", model),
        "lincs": screen.set_index("condition")[
            ["nuclei", "fraction", "fold_change", "p_value", "cytotoxicity"]
        ].to_dict("index"),
        "mixed_screen": mixing.mixed_screen(
            [truth for truth in truths if truth.micronuclei_labelled], model
        ),
        "statistics": {
            "data": "simulated",
            "no_effect": simulation.simulate(1, SCREENS),
            "doubling": simulation.simulate(2, SCREENS),
            "no_effect_unshared_noise": simulation.simulate(1, SCREENS, own_deviation=0.4),
            "doubling_unshared_noise": simulation.simulate(2, SCREENS, own_deviation=0.4),
        },
    }
    write_json(HERE / "results.json", rounded(results))


if __name__ == "__main__":
    main()
