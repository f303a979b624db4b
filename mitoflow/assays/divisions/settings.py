"""The parameters of this assay."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from mitoflow.assays.params import DataSettings
from mitoflow.settings import Settings
from mitoflow.training.settings import FitSettings, LoopSettings, OptimiserName, ScheduleName


class ClipChecks(DataSettings):
    validation_share: float = Field(
        0.2, gt=0, lt=0.5, description="fraction of each movie's frames"
    )
    test_share: float = Field(0.25, gt=0, lt=0.5)


class SimulationSettings(Settings):
    seed: int = Field(0, ge=0)
    frames: int = Field(150, ge=60, le=2000)


class PatchSettings(Settings):
    most_negatives: int = Field(4000, ge=100, description="negative examples kept per split")


class SequenceSettings(LoopSettings):
    # Simulated optics keep it from forgetting what the lab's movies do not show.
    FINE_TUNING: ClassVar[dict[str, Any]] = {
        "steps": 300,
        "reports": 1,
        "simulated_movies": 80,
        "simulated_fraction": 0.4,
    }
    steps: int = Field(600, ge=1)
    batch: int = Field(32, ge=2)
    learning_rate: float = Field(0.005, gt=0, le=1)
    width: int = Field(24, ge=8, le=512)
    simulated_movies: int = Field(
        0, ge=0, le=20000, description="training movies with random optics"
    )
    simulated_fraction: float = Field(
        0.8, gt=0, lt=1, description="fraction of samples that are simulated"
    )


class PublishedSettings(FitSettings):
    lobes_after: int = Field(
        1, ge=0, le=2, description="frames from the label to the classified patch"
    )
    rotation: Literal[0, 45, 90] = Field(45, description="degrees between copies; 0 makes none")
    centred: bool = True


class LenetSettings(PublishedSettings, LoopSettings):
    batch: int = Field(100, ge=1)
    optimiser: OptimiserName = "sgd"
    schedule: ScheduleName = "constant"
    weight_decay: float = Field(0.0005, ge=0, le=1)
    centred_in_use: bool = True
    digits: str | None = Field(None, description="MNIST's file, to train on in place of cells")


class SvmSettings(PublishedSettings):
    components: int = Field(4, ge=1, le=211)


class RateSettings(Settings):
    least_score: float | None = Field(
        None, gt=0, lt=1, description="null uses the model's threshold"
    )
    longest_interval: float = Field(
        15.5, gt=0, description="minutes; the rate is withheld above this"
    )
    frame_step: int | None = Field(
        None, ge=1, le=30, description="null derives it from the interval"
    )
    distance_step: float = Field(
        3, gt=0, description="width of the distance bands, in cell diameters"
    )
