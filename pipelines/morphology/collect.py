"""Tables 1 to 3 beside the published values, both protocols, and the outlines of `usiigaci`."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from mitoflow.storage import read_json
from pipelines.morphology.frequencies import composed
from pipelines.morphology.outlines import against_cp_measure, outlined, published_dice
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent
SEEDS = 200
TABLE_1 = {
    "AreaShape_MaxFeretDiameter": 1.947,
    "AreaShape_Compactness": 0.317,
    "AreaShape_MaximumRadius": 0.154,
    "AreaShape_MinorAxisLength": 0.148,
    "Intensity_MaxIntensity": 0.101,
    "AreaShape_MinFeretDiameter": 0.083,
    "Metadata_Group": 0.044,
    "Intensity_MinIntensity": -0.112,
    "Intensity_MeanIntensity": -0.116,
}
# Median AUC and accuracy.
TABLES_2_AND_3 = {
    "l1, all": (0.9490, 0.8571),
    "l1, active": (0.9630, 0.8776),
    "l2, all": (0.9483, 0.8776),
    "l2, active": (0.9630, 0.8776),
    "svm, all": (0.9481, 0.8776),
    "svm, active": (0.9615, 0.8776),
    "forest, all": (0.9582, 0.8571),
    "forest, active": (0.9614, 0.8776),
    "knn, all": (0.9352, 0.8571),
    "knn, active": (0.9367, 0.8776),
    "mlp, all": (0.9281, 0.8571),
    "mlp, active": (0.9298, 0.8571),
    "voting, active": (0.9638, 0.8980),
}


def unconverged_table_1() -> dict[str, float]:
    """The authors stopped the solver at its usual tolerance, with a seed that they do not give."""
    table = pd.read_csv(HERE / "raw/morphology/kothapalli/data/cell_data.csv")
    labels, names = table.pop("Class"), table.columns.str.removesuffix("_origImage")
    standard, published = (
        (table - table.mean()) / table.std(ddof=0),
        [TABLE_1.get(name, 0) for name in names],
    )
    models = (
        LogisticRegression(C=0.1, l1_ratio=1, solver="liblinear", random_state=seed)
        for seed in range(SEEDS)
    )
    apart = np.array(
        [np.abs(model.fit(standard, labels).coef_[0] - published).max() for model in models]
    )
    return {
        "seeds": SEEDS,
        "within_0.005": float(np.mean(apart <= 0.005)),
        "farthest": float(apart.max()),
    }


def main() -> None:
    results = method_results(HERE) | read_json(
        HERE / "artifacts/morphology/comparison/comparison.json"
    )
    paper, fields = results["paper"], outlined(HERE / "raw/morphology/usiigaci")
    paper["published_weights"] = TABLE_1
    paper["unconverged"] = unconverged_table_1()
    for name, (auc, accuracy) in TABLES_2_AND_3.items():
        paper["medians"][name] |= {"published_auc": auc, "published_accuracy": accuracy}
    features = against_cp_measure(fields)
    results["usiigaci"] = {
        "dice": published_dice(fields),
        "cells": features["cells"],
        "largest_difference": max(features["difference"].values()),
    }
    results["outliner"] = read_json(HERE / "artifacts/outliner/scores.json")
    results["frequencies"] = composed(HERE / "raw/morphology/kothapalli")
    write_results(HERE, results)


if __name__ == "__main__":
    main()
