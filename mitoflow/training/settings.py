"""Parameters of the training loop. Apart from it, so that checking them does not import torch."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from mitoflow.settings import Settings

OptimiserName = Literal["muon", "adamw", "sgd", "adagrad", "rmsprop"]
ScheduleName = Literal["linear", "step", "constant", "quarter"]


class FitSettings(Settings):
    seed: int = Field(0, ge=0)


class LoopSettings(FitSettings):
    # What `data import` writes into `params.yaml` in place of a search. `steps` is only lowered.
    FINE_TUNING: ClassVar[dict[str, Any]] = {}

    steps: int = Field(1000, ge=1)
    batch: int = Field(16, ge=1, description="samples per step, summed over workers")
    optimiser: OptimiserName = "muon"
    schedule: ScheduleName = "linear"
    learning_rate: float = Field(0.01, gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0, le=1)
    reports: int = Field(4, ge=1, description="number of validations and checkpoints")
    fine_tuning_rate: float = Field(
        0.1, gt=0, le=1, description="learning-rate factor with start_from"
    )
    start_from: str | None = Field(None, description="`shipped`, or a model folder, to fine-tune")


class PresetSettings(LoopSettings):
    """The defaults are slim. `paper` takes the published values, except those that are set."""

    PAPER: ClassVar[dict[str, Any]]
    preset: Literal["slim", "paper"] = "slim"

    @model_validator(mode="after")
    def _fill_from_preset(self) -> Self:
        if self.preset == "paper":
            unset = self.PAPER.keys() - self.model_fields_set
            self.__dict__.update({name: self.PAPER[name] for name in unset})
        return self
