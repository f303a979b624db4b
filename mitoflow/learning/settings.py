"""Parameters of the training loop. Apart from it, so that checking them does not import torch."""

from typing import Literal

from pydantic import Field

from mitoflow.settings import Settings

OptimiserName = Literal["muon", "adamw", "sgd"]
ScheduleName = Literal["linear", "step"]


class LoopSettings(Settings):
    steps: int = Field(1000, ge=1)
    batch: int = Field(16, ge=1, description="samples a step, over all workers")
    optimiser: OptimiserName = "muon"
    schedule: ScheduleName = "linear"
    learning_rate: float = Field(0.01, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0, le=1)
    reports: int = Field(4, ge=1, description="times to validate and write a checkpoint")
    fine_tuning_rate: float = Field(0.1, gt=0, le=1, description="of the rate, with start_from")
    seed: int = Field(0, ge=0)
    start_from: str | None = Field(None, description="`shipped`, or a model folder, to fine-tune")
