"""Parameters of the phenotype classifier."""

from typing import Any, ClassVar

from pydantic import Field

from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings


class CropSettings(Settings):
    nuclei_per_field: int = Field(150, ge=0, description="taken from each field with masks")


class PhenotypeSettings(LoopSettings):
    FINE_TUNING: ClassVar[dict[str, Any]] = {"steps": 500, "reports": 1, "optimiser": "adamw"}

    steps: int = Field(12000, ge=1)
    batch: int = Field(64, ge=1, description="samples per step, summed over workers")
    width: int = Field(16, ge=4, le=256, description="the layers are 2, 3 and 4 times as wide")
    int8: bool = True
