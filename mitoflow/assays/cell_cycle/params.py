"""The `cell_cycle` section of `params.yaml`."""

from typing import Self

from pydantic import Field, model_validator

from mitoflow.assays.cell_cycle import settings
from mitoflow.assays.params import DEFAULTS, AssayParams, MethodParams


class Params(AssayParams):
    data: settings.CellData
    simulation: settings.SimulationSettings = Field(default_factory=settings.SimulationSettings)
    slim: MethodParams[settings.CutSettings, settings.SlimSettings] = DEFAULTS
    cnn: MethodParams[settings.PublishedCutSettings, settings.CnnSettings] = DEFAULTS
    scoring: settings.CallSettings

    @model_validator(mode="after")
    def _keep_the_marker_out(self) -> Self:
        for name in ("slim", "cnn"):
            tune, train = getattr(self, name).tune, getattr(self, name).train
            tried = [trial.get("channels") for trial in (tune.override, *tune.variants)]
            for inputs in (train.channels, *tried, *tune.space.get("channels", [])):
                if self.data.marker and self.data.marker.casefold() in map(
                    str.casefold, inputs or []
                ):
                    raise ValueError(
                        f"{name} would see {self.data.marker}, the channel that gave the labels"
                    )
        return self
