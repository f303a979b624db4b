"""What the `micronuclei` assay supplies."""

from typing import TYPE_CHECKING

from mitoflow.assays.contract import Assay, Stages
from mitoflow.assays.lazy import LazyModule
from mitoflow.assays.micronuclei.clsa.settings import BoxRule, ClsaSettings
from mitoflow.assays.micronuclei.labels.settings import FieldChecks, PatchSettings
from mitoflow.assays.micronuclei.params import Params
from mitoflow.assays.micronuclei.phenotype.settings import CropSettings, PhenotypeSettings
from mitoflow.nuclei.settings import SegmenterSettings

if TYPE_CHECKING:
    import mitoflow.assays.micronuclei.clsa.evaluate
    import mitoflow.assays.micronuclei.clsa.prepare
    import mitoflow.assays.micronuclei.clsa.train
    import mitoflow.assays.micronuclei.dataset
    import mitoflow.assays.micronuclei.importer
    import mitoflow.assays.micronuclei.phenotype.evaluate
    import mitoflow.assays.micronuclei.phenotype.prepare
    import mitoflow.assays.micronuclei.phenotype.train
    import mitoflow.assays.micronuclei.predict
    import mitoflow.assays.micronuclei.segment.evaluate
    import mitoflow.assays.micronuclei.segment.prepare
    import mitoflow.assays.micronuclei.segment.train

    micronuclei = mitoflow.assays.micronuclei
else:
    micronuclei = LazyModule(__package__)

SEGMENT = Stages[Params, PatchSettings, SegmenterSettings](
    preparer=micronuclei.segment.prepare,
    network=micronuclei.segment.train,
    evaluator=micronuclei.segment.evaluate,
)
CLSA = Stages[Params, BoxRule, ClsaSettings](
    preparer=micronuclei.clsa.prepare,
    network=micronuclei.clsa.train,
    scorer=micronuclei.clsa.train,
    evaluator=micronuclei.clsa.evaluate,
)
PHENOTYPE = Stages[Params, CropSettings, PhenotypeSettings](
    preparer=micronuclei.phenotype.prepare,
    network=micronuclei.phenotype.train,
    evaluator=micronuclei.phenotype.evaluate,
    taught_by=[
        f"**/{label}/*.tif"
        for label in ("interphase", "mitotic", "apoptotic", "polylobed", "*condensed")
    ],
)
ASSAY = Assay[Params, FieldChecks, None](
    params=Params,
    methods={"segment": SEGMENT, "clsa": CLSA, "phenotype": PHENOTYPE},
    companions=["phenotype"],
    # Detectors are evaluated beside the first; the second finds nuclei that have no masks.
    shipped_models=["micronuclei/phenotype", "micronuclei/segment"],
    dataset=micronuclei.dataset,
    prediction=micronuclei.predict,
    importer=micronuclei.importer,
)
