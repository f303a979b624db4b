"""Parameters of the detector and of the signature analysis."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from mitoflow.assays.micronuclei.labels.settings import PatchSettings
from mitoflow.settings import Settings
from mitoflow.training.settings import PresetSettings

PAPER = {
    "crop": 416,
    "steps": 100_000,
    "batch": 24,
    "optimiser": "sgd",
    "schedule": "step",
    "learning_rate": 0.001,
    "weight_decay": 0.0005,
    "loss": "squared",
    "paste": 0,
}


class BoxRule(PatchSettings):
    """From masks, a nucleus gets a box if its cell has no micronucleus and it is not lobed."""

    least_solidity: float = Field(0.85, ge=0, le=1)
    at_a_glance: bool = Field(False, description="as in the paper, every round nucleus gets a box")


class Analysis(Settings):
    k: int = Field(15, ge=5, le=64, description="colour layers")
    mu: float = Field(4.0, gt=0, description="the sensitivity, in per cent of the mean radius")
    background: float = Field(0.15, gt=0, lt=1, description="relative to a typical nucleus")


class ClsaSettings(PresetSettings, Analysis):
    PAPER = PAPER
    # `k` and `mu` are those that the search chose for the shipped model.
    FINE_TUNING: ClassVar[dict[str, Any]] = {"steps": 150, "reports": 1, "k": 20, "mu": 8}
    crop: int = Field(128, ge=64, le=1024, multiple_of=32)
    loss: Literal["logistic", "squared"] = "logistic"
    feedback_rounds: int = Field(1, ge=0, le=10)
    paste: float = Field(
        0.3, ge=0, le=1, description="fraction of crops given synthetic micronuclei"
    )
    int8: bool = True

    @property
    def analysis(self) -> Analysis:
        return Analysis(k=self.k, mu=self.mu, background=self.background)
