"""The `morphology` section of `params.yaml`."""

from typing import Any

from pydantic import Field

from mitoflow.assays.morphology import settings
from mitoflow.assays.morphology.outliner.settings import OutlinerSettings, PatchSettings
from mitoflow.assays.morphology.settings import GRIDS, TableSettings
from mitoflow.assays.params import DEFAULTS, AssayParams, MethodParams


def _on_its_grid(kind: str) -> Any:
    tune = {"search": "grid", "space": GRIDS[kind]}
    return Field({"prepare": {}, "tune": tune, "train": {}}, validate_default=True)


class Params(AssayParams):
    data: settings.CellData
    simulation: settings.SimulationSettings = Field(default_factory=settings.SimulationSettings)
    voting: MethodParams[TableSettings, settings.VotingSettings] = _on_its_grid("voting")
    l1: MethodParams[TableSettings, settings.L1Settings] = _on_its_grid("l1")
    l2: MethodParams[TableSettings, settings.L2Settings] = _on_its_grid("l2")
    svm: MethodParams[TableSettings, settings.SvmSettings] = _on_its_grid("svm")
    knn: MethodParams[TableSettings, settings.KnnSettings] = _on_its_grid("knn")
    forest: MethodParams[TableSettings, settings.ForestSettings] = _on_its_grid("forest")
    mlp: MethodParams[TableSettings, settings.MlpSettings] = _on_its_grid("mlp")
    outliner: MethodParams[PatchSettings, OutlinerSettings] = DEFAULTS
    compare: settings.Comparison = Field(default_factory=settings.Comparison)
    scoring: settings.CallSettings
