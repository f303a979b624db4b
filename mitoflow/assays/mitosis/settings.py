"""The parameters of this assay."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from mitoflow.settings import Settings
from mitoflow.training.settings import OptimiserName, PresetSettings

Graph = dict[str, dict[str, Annotated[float, Field(gt=0, le=1)]]]
PUBLISHED = {"steps": 10_000, "optimiser": "adagrad", "weight_decay": 1e-5, "schedule": "quarter"}
PUBLISHED |= {"width": 64, "learning_rate": 0.001, "augment": "flips"}


class SimulationSettings(Settings):
    seed: int = Field(0, ge=0)
    movies: int = Field(6, ge=3, le=100)


class CropSettings(Settings):
    classes: Literal[3, 6] = 6
    recovery: int = Field(18, ge=1, description="frames of post-mitosis before it is interphase")


class StageSettings(PresetSettings):
    NETWORK: ClassVar[str]
    width: int = Field(16, ge=2, le=256, multiple_of=2)
    side: int = Field(64, ge=32, le=512, multiple_of=32, description="input size, in px")
    augment: Literal["flips", "free"] = "free"
    pretrained: str | None = Field(None, description="a Hugging Face model, or a safetensors file")


class GraphSettings(StageSettings):
    NETWORK = "graph"
    FINE_TUNING: ClassVar[dict[str, Any]] = {"steps": 400, "reports": 1}
    PAPER = {}
    steps: int = Field(1200, ge=1)
    batch: int = Field(32, ge=2)
    int8: bool = True
    refit: bool = Field(False, description="also train on the validation items")


class PerFrameSettings(StageSettings):
    NETWORK = "per_frame"
    PAPER = PUBLISHED | {"batch": 64, "side": 224, "pretrained": "timm/resnet18.a1_in1k"}
    steps: int = Field(800, ge=1)
    batch: int = Field(32, ge=2)
    width: int = Field(12, ge=2, le=256, multiple_of=2)


class RecurrentSettings(StageSettings):
    steps: int = Field(500, ge=1)
    batch: int = Field(6, ge=1, description="sequences")
    window: int = Field(8, ge=2, description="frames of a sequence in one step")
    class_weight: float = Field(10.0, gt=0, description="λ")
    learning_rate: float = Field(0.004, gt=0, le=1)


class TimeEncodedSettings(RecurrentSettings):
    NETWORK = "time_encoded"
    steps: int = Field(400, ge=1)
    PAPER = PerFrameSettings.PAPER | {"batch": 4, "window": 90, "class_weight": 0.1}
    side: int = Field(64, ge=64, le=512, multiple_of=32)
    width: int = Field(12, ge=2, le=256, multiple_of=2)


class BaseSettings(RecurrentSettings):
    NETWORK = "base"
    PAPER = PUBLISHED | {"width": 32, "batch": 4, "side": 96, "window": 90, "class_weight": 0.01}
    PAPER |= {"learning_rate": 0.01}
    width: int = Field(8, ge=4, le=256, multiple_of=4)
    side: int = Field(32, ge=32, le=512, multiple_of=32)
    optimiser: OptimiserName = "adamw"


class TrackSettings(Settings):
    transitions: Graph | None = Field(None, description="from, to, and odds against staying")
    farthest_step: float = Field(
        1.3, gt=0, le=10, description="largest move within ten minutes, in diameters"
    )
    longest_gap: int = Field(2, ge=0, le=10, description="frames in which a nucleus may be missed")
    equalised: bool | None = Field(None, description="with --crops; null detects it from the noise")
