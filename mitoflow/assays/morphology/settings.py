"""The parameters of this assay."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from mitoflow.assays.params import DataSettings
from mitoflow.settings import Settings
from mitoflow.training.settings import FitSettings

Protocol = Literal["default", "paper"]
Features = Literal["active", "all"]
FOLDS = 5
OUTLINER = "outliner"
OUTLINED = "outlined.json"  # in an imported dataset that has masks: the splits of their images
LOGISTIC = {"c": [0.001, 0.1, 1, 10, 100]}
GRIDS: dict[str, dict[str, list[Any]]] = {
    "voting": {"c_l1": [0.001, 0.1, 1], "c_l2": [0.001, 0.1, 1], "c_svm": [0.1, 1, 10]},
    "l1": LOGISTIC,
    "l2": LOGISTIC,
    "svm": {"c": [0.1, 1, 10], "kernel": ["linear", "rbf"]},
    "knn": {"neighbours": [5, 7, 9, 11]},
    "forest": {"criterion": ["gini", "entropy"]},
    "mlp": {"alpha": [0.0001, 0.001], "units": [3, 5, 7, 9]},
}


class Outlining(Settings):
    foreground: Literal["network", "paper"] = "network"
    zoom: float | None = Field(None, ge=0.1, le=4, description="resize factor; null estimates it")
    smallest_cell: int = Field(100, ge=4, description="px")


class CellData(DataSettings, Outlining):
    class_column: str = Field("class", min_length=1)


class SimulationSettings(Settings):
    seed: int = Field(0, ge=0)
    images: int = Field(24, ge=8, le=1000)


class TableSettings(Settings):
    leave_out: list[str] = Field([], description="features that no model may use")


class ModelSettings(FitSettings):
    """Each kind of model reads the settings in its own grid."""

    KIND: ClassVar[str]
    protocol: Protocol = "default"
    features: Features = "active"
    selection_c: float = Field(0.1, gt=0, description="C of the L1 feature selection")
    repeats: int = Field(3, ge=1, le=1000, description="repeats of 5-fold cross-validation")
    trees: int = Field(250, ge=1, le=5000)
    c: float = Field(1, gt=0)
    c_l1: float = Field(0.1, gt=0)
    c_l2: float = Field(0.1, gt=0)
    c_svm: float = Field(1, gt=0)
    kernel: Literal["linear", "rbf"] = "rbf"
    neighbours: int = Field(5, ge=1)
    criterion: Literal["gini", "entropy"] = "entropy"
    alpha: float = Field(0.0001, ge=0)
    units: int = Field(5, ge=1)


class VotingSettings(ModelSettings):
    KIND = "voting"


class L1Settings(ModelSettings):
    KIND = "l1"


class L2Settings(ModelSettings):
    KIND = "l2"


class SvmSettings(ModelSettings):
    KIND = "svm"


class KnnSettings(ModelSettings):
    KIND = "knn"


class ForestSettings(ModelSettings):
    KIND = "forest"


class MlpSettings(ModelSettings):
    KIND = "mlp"


class Comparison(Settings):
    protocols: list[Protocol] = Field(["default"], min_length=1)
    repeats: int = Field(100, ge=1, le=10_000, description="random splits")
    slow_repeats: int = Field(20, ge=0, le=10_000, description="for forest, mlp and voting")


class CallSettings(Settings):
    RETIRED = ("reviewed",)
    farthest: float = Field(10, gt=0, description="standard deviations from the training mean")
