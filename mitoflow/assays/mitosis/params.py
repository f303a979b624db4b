"""The `mitosis` section of `params.yaml`."""

from pydantic import Field

from mitoflow.assays.mitosis import settings
from mitoflow.assays.mitosis.settings import CropSettings
from mitoflow.assays.params import DEFAULTS, AssayParams, DataSettings, MethodParams


class Params(AssayParams):
    data: DataSettings
    simulation: settings.SimulationSettings = Field(default_factory=settings.SimulationSettings)
    graph: MethodParams[CropSettings, settings.GraphSettings] = DEFAULTS
    base: MethodParams[CropSettings, settings.BaseSettings] = DEFAULTS
    time_encoded: MethodParams[CropSettings, settings.TimeEncodedSettings] = DEFAULTS
    per_frame: MethodParams[CropSettings, settings.PerFrameSettings] = DEFAULTS
    scoring: settings.TrackSettings
