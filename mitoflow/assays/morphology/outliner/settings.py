"""The outliner's parameters."""

from pydantic import Field

from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings


class PatchSettings(Settings):
    simulated: int = Field(80, ge=1, le=5000, description="patches of simulated cultures")
    crowded: int = Field(
        8, ge=0, le=200, description="patches per field, with more cells pasted in"
    )


class OutlinerSettings(LoopSettings):
    steps: int = Field(300, ge=1)
    batch: int = Field(8, ge=1)
    learning_rate: float = Field(0.006, gt=0, le=1)
    fine_tuning_rate: float = Field(0.25, gt=0, le=1)
    start_from: str | None = "shipped"
