"""The `mitosis` section of `params.yaml`."""

from pydantic import Field

from mitoflow.assays.contract import DEFAULTS, BatchSettings, DataSettings, MethodParams
from mitoflow.assays.mitosis import settings
from mitoflow.assays.mitosis.settings import CropSettings
from mitoflow.settings import Settings

METHODS = ("graph", "base", "time_encoded", "per_frame")


class Params(Settings):
    data: DataSettings
    simulation: settings.SimulationSettings = Field(default_factory=settings.SimulationSettings)
    graph: MethodParams[CropSettings, settings.GraphSettings] = DEFAULTS
    base: MethodParams[CropSettings, settings.BaseSettings] = DEFAULTS
    time_encoded: MethodParams[CropSettings, settings.TimeEncodedSettings] = DEFAULTS
    per_frame: MethodParams[CropSettings, settings.PerFrameSettings] = DEFAULTS
    scoring: settings.TrackSettings
    batch: BatchSettings
