"""The `micronuclei` section of `params.yaml`."""

from mitoflow.assays.micronuclei.clsa.settings import BoxRule, ClsaSettings
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.labels.settings import FieldChecks, PatchSettings
from mitoflow.assays.micronuclei.phenotype.settings import CropSettings, PhenotypeSettings
from mitoflow.assays.params import DEFAULTS, AssayParams, MethodParams
from mitoflow.nuclei.settings import SegmenterSettings


class Params(AssayParams):
    data: FieldChecks
    segment: MethodParams[PatchSettings, SegmenterSettings]
    clsa: MethodParams[BoxRule, ClsaSettings]
    phenotype: MethodParams[CropSettings, PhenotypeSettings] = DEFAULTS
    scoring: CountSettings
