"""What the `morphology` assay supplies."""

from typing import TYPE_CHECKING

from mitoflow.assays.contract import Assay, Stages
from mitoflow.assays.lazy import LazyModule
from mitoflow.assays.morphology import settings
from mitoflow.assays.morphology.outliner.settings import OutlinerSettings, PatchSettings
from mitoflow.assays.morphology.params import Params

if TYPE_CHECKING:
    import mitoflow.assays.morphology.compare
    import mitoflow.assays.morphology.dataset
    import mitoflow.assays.morphology.evaluate
    import mitoflow.assays.morphology.importer
    import mitoflow.assays.morphology.outliner.evaluate
    import mitoflow.assays.morphology.outliner.prepare
    import mitoflow.assays.morphology.outliner.train
    import mitoflow.assays.morphology.predict
    import mitoflow.assays.morphology.prepare
    import mitoflow.assays.morphology.simulation
    import mitoflow.assays.morphology.train

    morphology = mitoflow.assays.morphology
else:
    morphology = LazyModule(__package__)

STAGES = Stages[Params, settings.TableSettings, settings.ModelSettings](
    preparer=morphology.prepare,
    estimator=morphology.train,
    scorer=morphology.train,
    evaluator=morphology.evaluate,
)
OUTLINER = Stages[Params, PatchSettings, OutlinerSettings](
    preparer=morphology.outliner.prepare,
    network=morphology.outliner.train,
    evaluator=morphology.outliner.evaluate,
    taught_by=[settings.OUTLINED],
)
ASSAY = Assay[Params, settings.CellData, settings.SimulationSettings](
    params=Params,
    methods={**dict.fromkeys(settings.GRIDS, STAGES), settings.OUTLINER: OUTLINER},
    companions=[settings.OUTLINER],
    dataset=morphology.dataset,
    prediction=morphology.predict,
    importer=morphology.importer,
    simulator=morphology.simulation,
    comparer=morphology.compare,
    shipped_models=["morphology/outliner"],  # it outlines the training images that have no mask
)
