"""What the `divisions` assay supplies."""

from typing import TYPE_CHECKING

from mitoflow.assays.contract import Assay, Stages
from mitoflow.assays.divisions import settings
from mitoflow.assays.divisions.params import Params
from mitoflow.assays.lazy import LazyModule

if TYPE_CHECKING:
    import mitoflow.assays.divisions.dataset
    import mitoflow.assays.divisions.evaluate
    import mitoflow.assays.divisions.importer
    import mitoflow.assays.divisions.lenet.prepare
    import mitoflow.assays.divisions.lenet.train
    import mitoflow.assays.divisions.predict
    import mitoflow.assays.divisions.sequence.prepare
    import mitoflow.assays.divisions.sequence.train
    import mitoflow.assays.divisions.simulation
    import mitoflow.assays.divisions.svm.prepare
    import mitoflow.assays.divisions.svm.train

    divisions = mitoflow.assays.divisions
else:
    divisions = LazyModule(__package__)

SEQUENCE = Stages[Params, settings.PatchSettings, settings.SequenceSettings](
    preparer=divisions.sequence.prepare,
    network=divisions.sequence.train,
    evaluator=divisions.evaluate,
)
LENET = Stages[Params, settings.PatchSettings, settings.LenetSettings](
    preparer=divisions.lenet.prepare, network=divisions.lenet.train, evaluator=divisions.evaluate
)
SVM = Stages[Params, settings.PatchSettings, settings.SvmSettings](
    preparer=divisions.svm.prepare,
    estimator=divisions.svm.train,
    scorer=divisions.svm.train,
    evaluator=divisions.evaluate,
)
ASSAY = Assay[Params, settings.ClipChecks, settings.SimulationSettings](
    params=Params,
    methods={"sequence": SEQUENCE, "lenet": LENET, "svm": SVM},
    dataset=divisions.dataset,
    prediction=divisions.predict,
    importer=divisions.importer,
    simulator=divisions.simulation,
    shipped_models=["divisions/sequence"],  # it finds the scale for every other model
)
