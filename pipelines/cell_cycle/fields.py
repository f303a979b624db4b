"""Models that learn from a marker in fields: geminin in `hacat`, and gains in simulated screens."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tifffile
import yaml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mitoflow
from mitoflow.assays.cell_cycle.cells import marker_levels
from mitoflow.assays.cell_cycle.simulation import draw_field, write_field
from mitoflow.assays.contract import Method
from mitoflow.assays.nucleus_model import nucleus_segmenter
from mitoflow.inference.models import Model, open_model, seal
from mitoflow.inference.runtime import Hardware
from mitoflow.mlops.stages.prepare import prepare
from mitoflow.mlops.stages.simulate import simulate
from mitoflow.mlops.stages.validate import validate
from mitoflow.mlops.workspace import Workspace
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.locations import locate
from mitoflow.storage import fresh_folder, read_json
from mitoflow.training.loop import fit
from pipelines.cell_cycle.images import write_channels

BLOCKS, LATE = 3, "S/G2"
SCREEN_FIELDS, SCREEN_FREQUENCIES, GAINS = 6, (0.05, 0.32, 0.8, 1.0), (0.8, 1, 1.25)


def trained(root: Path, data: dict[str, Any]) -> Model:
    """`slim` with its defaults, on crops of 64 px."""
    slim = {"prepare": {"side": 64}, "tune": {}, "train": {}}
    section = {"data": data, "slim": slim, "scoring": {}, "batch": {}}
    params = {"pipeline": {"assays": ["cell_cycle"], "methods": {}}, "cell_cycle": section}
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    workspace, method = Workspace(root), Method.named("cell_cycle")
    simulate(workspace, "cell_cycle")
    validate(workspace, "cell_cycle")
    prepare(workspace, method)
    patches, settings = workspace.artifact(method, "patches"), workspace.method_params(method).train
    task = method.task(patches, settings, None)
    *_, last = fit(task, settings)
    described = task.export(last.network.eval(), folder := fresh_folder(root / "model"))
    named = {"assay": "cell_cycle", "method": "slim", "data": read_json(patches / "data.json")}
    seal(folder, named | described)
    return open_model(folder)


def _nuclei(frames: np.ndarray) -> tuple[pd.DataFrame, float]:
    segmenter, parts = nucleus_segmenter(Hardware()), []
    diameter = find_diameter(frames[:, 0], segmenter)
    for number, (h2b, geminin) in enumerate(frames):
        found = locate(h2b, diameter, segmenter)
        columns = {"area": np.log(found.area), "total": np.log(found.total)}
        parts.append(
            pd.DataFrame(columns).assign(frame=number, level=marker_levels(geminin, found))
        )
    return pd.concat(parts, ignore_index=True), diameter


def hacat(raw: Path) -> dict[str, Any]:
    """Each third of the movie is tested in turn, and the frames next to it are not trained on."""
    pairs = [
        (path.parent.with_name("G") / path.name.replace("c2.", "c1."), path)
        for path in sorted(raw.rglob("R/*.tif"))
    ]
    frames = np.array([[tifffile.imread(path) for path in pair] for pair in pairs])
    (nuclei, diameter), tested = _nuclei(frames), []
    for block in np.array_split(np.arange(len(frames)), BLOCKS):
        others = [n for n in range(len(frames)) if not block[0] - 1 <= n <= block[-1] + 1]
        splits = {"test": block, "validation": others[1::4]}
        splits["train"] = sorted(set(others) - set(splits["validation"]))
        with tempfile.TemporaryDirectory() as root:
            folder = Path(root, "data/cell_cycle/colony")
            for split, numbers in splits.items():
                for n in numbers:
                    write_channels(folder / f"{split}/f{n:02}.tif", frames[n], ["H2B", "geminin"])
            data = {"datasets": ["colony"], "marker": "geminin", "marker_classes": ["G1", LATE]}
            model = trained(Path(root), data)
            given = {"model": model.folder, "diameter": diameter}
            cells = mitoflow.predict("cell_cycle", folder / "test", **given)["cells"]
        late = nuclei["level"] > model.description["marker"]["thresholds"][0]
        taught, features = nuclei["frame"].isin(others), nuclei[["area", "total"]]
        baseline = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
        baseline.fit(features[taught], late[taught])
        held = nuclei["frame"].isin(block)
        columns = {"late": late[held].to_numpy(), "slim": cells[f"p_{LATE}"].to_numpy()}
        columns["area_and_total"] = baseline.predict_proba(features[held])[:, 1]
        tested.append(pd.DataFrame(columns).dropna())

    def scores(cells: pd.DataFrame) -> dict[str, Any]:
        return {"cells": len(cells), "late": int(cells["late"].sum())} | {
            name: {
                "balanced_accuracy": balanced_accuracy_score(cells["late"], cells[name] > 0.5),
                "auc": roc_auc_score(cells["late"], cells[name]),
            }
            for name in ("slim", "area_and_total")
        }

    return scores(pd.concat(tested)) | {"blocks": list(map(scores, tested))}


def simulated_gains() -> dict[str, Any]:
    """The same cells at each exposure, against a control at 32% and an exposure of 1."""
    true = {}
    with tempfile.TemporaryDirectory() as root:
        model = trained(Path(root), {"datasets": ["simulated"], "marker": "CENP-F"})
        for frequency, gain in ((f, g) for f in SCREEN_FREQUENCIES for g in GAINS):
            random, phases = np.random.default_rng(100), []
            for number in range(SCREEN_FIELDS):
                field = draw_field(random, frequency, exposure=gain)
                write_field(Path(root, f"screen/{frequency} at {gain}/{number}.tif"), field)
                phases += [phase == "G2" for phase in field.phases if phase != "mitotic"]
            true[frequency] = float(np.mean(phases))
        given = {"model": model.folder, "control": "0.32 at 1"}
        found = mitoflow.predict("cell_cycle", Path(root, "screen"), **given)["conditions"]
    found = found.query("measure == 'G2'").set_index("condition")
    return {"data": "simulated", "withheld": int(found["flags"].str.contains("withheld").sum())} | {
        f"{true[frequency]:.3f}": {
            f"{gain:g}": float(found["fraction"][f"{frequency} at {gain}"]) for gain in GAINS
        }
        for frequency in SCREEN_FREQUENCIES
    }
