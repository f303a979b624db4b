"""The frequency of G2 that `predict` gives for montages of the `jurkat` test cells."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import mitoflow
from mitoflow.assays.cell_cycle.layouts import JURKAT_TILE, items
from mitoflow.inference.models import open_model
from pipelines.cell_cycle.images import write_channels

FREQUENCIES, GAINS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8), (0.8, 1, 1.25)
CELLS, DRAWS = 360, 20


def montage(random: np.random.Generator, g2: np.ndarray, others: np.ndarray, count: int):
    """Drawn without replacement, as (C, Y, X)."""
    cells = [random.permutation(g2)[:count], random.permutation(others)[: CELLS - count]]
    return np.concatenate(list(np.concatenate(cells)), 1)


def composed(raw: Path, model: Path) -> dict[str, Any]:
    """For each gain, on every channel, and each true frequency: the means of the draws."""
    channels, random = open_model(model).description["channels"], np.random.default_rng(0)
    tested = [item for item in items(raw) if item.split == "test"]
    crops = np.array([item.load() for item in tested])
    crops = crops[:, [tested[0].channels.index(name) for name in channels]]
    is_g2 = np.array([item.label == "G2" for item in tested])
    with tempfile.TemporaryDirectory() as folder:
        for true, draw in np.ndindex(len(FREQUENCIES), DRAWS):
            pixels = montage(random, crops[is_g2], crops[~is_g2], round(FREQUENCIES[true] * CELLS))
            for gain in GAINS if draw == 0 else [1]:
                write_channels(Path(folder, f"{true} {draw} {gain}/a.tif"), pixels * gain, channels)
        tables = mitoflow.predict("cell_cycle", folder, model=model, tile=JURKAT_TILE)
    calls = tables["fields"].set_index("condition").eval("n_G2 / cells")
    found = tables["conditions"].query("measure == 'G2'").set_index("condition")
    results = {}
    for place, true in enumerate(FREQUENCIES):
        names = [f"{place} {draw} 1" for draw in range(DRAWS)]
        draws = found.loc[names]
        results[f"{true:g}"] = {
            "called": float(calls[names].mean()),
            "corrected": float(draws["fraction"].mean()),
            "worst_draw": float((draws["fraction"] - true).abs().max()),
            "covered": int(((draws["ci_low"] <= true) & (true <= draws["ci_high"])).sum()),
            "half_width": float((draws["ci_high"] - draws["ci_low"]).mean() / 2),
            "moved_by_gain": float(np.ptp(found["fraction"][[f"{place} 0 {g}" for g in GAINS]])),
        }
    return {"cells": CELLS, "draws": DRAWS, "by_true_frequency": results}
