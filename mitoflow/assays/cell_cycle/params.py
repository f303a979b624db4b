"""The `cell_cycle` section of `params.yaml`."""

from typing import Self

from pydantic import Field, model_validator

from mitoflow.assays.cell_cycle import settings
from mitoflow.assays.contract import DEFAULTS, BatchSettings, MethodParams
from mitoflow.settings import Settings

METHODS = ("slim", "cnn")


class Params(Settings):
    data: settings.CellData
    simulation: settings.SimulationSettings = Field(default_factory=settings.SimulationSettings)
    slim: MethodParams[settings.CutSettings, settings.SlimSettings] = DEFAULTS
    cnn: MethodParams[settings.PublishedCutSettings, settings.CnnSettings] = DEFAULTS
    scoring: settings.CallSettings
    batch: BatchSettings

    @model_validator(mode="after")
    def _keep_the_marker_out(self) -> Self:
        for name in METHODS:
            own = getattr(self, name)
            tried = [one.get("channels") for one in (own.tune.override, *own.tune.variants)]
            for inputs in (own.train.channels, *tried, *own.tune.space.get("channels", [])):
                if self.data.marker and self.data.marker.casefold() in map(
                    str.casefold, inputs or []
                ):
                    raise ValueError(
                        f"{name} would see {self.data.marker}, the channel that gave the labels"
                    )
        return self
