"""The parameters of this assay."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from mitoflow.assays.params import DataSettings
from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings, OptimiserName, ScheduleName

Standardising = Literal["foreground", "field", "none"]


class CellData(DataSettings):
    channels: list[str] = Field([], description="names for channels that have none, in order")
    dna: str | None = Field(None, description="null finds it by its name")
    marker: str | None = Field(None, description="the channel that the labels come from")
    marker_classes: list[str] = Field(["G1/S", "G2"], min_length=2, max_length=4)
    classes: dict[str, list[str]] = Field({}, description="a class, and the labels merged into it")


class SimulationSettings(Settings):
    seed: int = Field(0, ge=0)
    fields: int = Field(14, ge=4, le=500)


class CutSettings(Settings):
    side: int = Field(130, ge=16, le=512, description="size of the crops, in px")
    standardise: Standardising = "foreground"


class PublishedCutSettings(CutSettings):
    standardise: Standardising = "field"


class CellSettings(LoopSettings):
    NETWORK: ClassVar[str]
    batch: int = Field(32, ge=2)
    channels: list[str] | None = Field(None, min_length=1, description="null is all but the marker")
    filled: bool = Field(False, description="the control: each nucleus is its mean intensity")
    shift: float = Field(0.05, ge=0, le=0.5, description="fraction of the crop's side")
    gain: float = Field(1, ge=1, le=3, description="each channel is varied by up to this factor")


class SlimSettings(CellSettings):
    NETWORK = "slim"
    FINE_TUNING: ClassVar[dict[str, Any]] = {"steps": 500, "reports": 1}
    steps: int = Field(1500, ge=1)
    gain: float = Field(1.1, ge=1, le=3)
    width: int = Field(16, ge=4, le=256)
    marker_weight: float = Field(5, ge=0, description="loss weight of the marker's level")


class CnnSettings(CellSettings):
    NETWORK = "cnn"
    optimiser: OptimiserName = "rmsprop"
    schedule: ScheduleName = "constant"
    learning_rate: float = Field(0.001, gt=0, le=1)
    weight_decay: float = Field(0, ge=0, le=1)
    depth: int = Field(2, ge=0, le=6)
    kernels: int = Field(28, ge=2, le=50)
    dropout: float = Field(0.3, ge=0, le=0.9)
    most_megabytes: int = Field(4000, ge=1, description="a trial that needs more is skipped")


class CallSettings(Settings):
    RETIRED = ("condensed_brightness",)
