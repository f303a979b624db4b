"""Parameters of the segmenter's training."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings

Width = Annotated[int, Field(ge=4, le=1024)]


class NetworkSize(Settings):
    widths: tuple[Width, ...] = Field(
        (16, 32, 48, 64), min_length=3, max_length=4, description="three run twice as fast as four"
    )
    depth: int = Field(1, ge=1, le=8, description="residual layers at each coarse level")


class SegmenterSettings(LoopSettings):
    FINE_TUNING: ClassVar[dict[str, Any]] = {"steps": 300, "reports": 1}

    network: NetworkSize = Field(default_factory=NetworkSize)
    second_look: NetworkSize | None = Field(None, description="a network for candidates, enlarged")
    crop: int = Field(96, ge=32, le=1024, multiple_of=16)
    paste: float = Field(
        0.15, ge=0, le=1, description="fraction of crops given synthetic micronuclei"
    )
    micronucleus_weight: float = Field(1.0, gt=0, le=100)
    false_alarms: float = Field(
        0.03, ge=0, le=1, description="false-positive rate allowed on validation nuclei"
    )
    int8: bool = True
