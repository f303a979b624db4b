"""The `micronuclei` section of `params.yaml`."""

from mitoflow.assays.contract import BatchSettings, MethodParams
from mitoflow.assays.micronuclei.clsa.settings import BoxRule, ClsaSettings
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.labels.settings import FieldChecks, PatchSettings
from mitoflow.nuclei.settings import SegmenterSettings
from mitoflow.settings import Settings

METHODS = ("segment", "clsa")


class Params(Settings):
    data: FieldChecks
    segment: MethodParams[PatchSettings, SegmenterSettings]
    clsa: MethodParams[BoxRule, ClsaSettings]
    scoring: CountSettings
    batch: BatchSettings
