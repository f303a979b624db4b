"""The `divisions` section of `params.yaml`."""

from pydantic import Field

from mitoflow.assays.divisions import settings
from mitoflow.assays.divisions.settings import PatchSettings
from mitoflow.assays.params import DEFAULTS, AssayParams, MethodParams


class Params(AssayParams):
    data: settings.ClipChecks
    simulation: settings.SimulationSettings = Field(default_factory=settings.SimulationSettings)
    sequence: MethodParams[PatchSettings, settings.SequenceSettings] = DEFAULTS
    lenet: MethodParams[PatchSettings, settings.LenetSettings] = DEFAULTS
    svm: MethodParams[PatchSettings, settings.SvmSettings] = DEFAULTS
    scoring: settings.RateSettings
