"""What the `mitosis` assay supplies."""

from typing import TYPE_CHECKING

from mitoflow.assays.contract import Assay, Stages
from mitoflow.assays.lazy import LazyModule
from mitoflow.assays.mitosis import settings
from mitoflow.assays.mitosis.params import Params
from mitoflow.assays.params import DataSettings

if TYPE_CHECKING:
    import mitoflow.assays.mitosis.dataset
    import mitoflow.assays.mitosis.evaluate
    import mitoflow.assays.mitosis.graph.prepare
    import mitoflow.assays.mitosis.graph.train
    import mitoflow.assays.mitosis.importer
    import mitoflow.assays.mitosis.predict
    import mitoflow.assays.mitosis.prepare
    import mitoflow.assays.mitosis.simulation
    import mitoflow.assays.mitosis.train

    mitosis = mitoflow.assays.mitosis
else:
    mitosis = LazyModule(__package__)

STAGES = Stages[Params, settings.CropSettings, settings.StageSettings](
    preparer=mitosis.prepare, network=mitosis.train, evaluator=mitosis.evaluate
)
GRAPH = Stages[Params, settings.CropSettings, settings.GraphSettings](
    preparer=mitosis.graph.prepare, network=mitosis.graph.train, evaluator=mitosis.evaluate
)
ASSAY = Assay[Params, DataSettings, settings.SimulationSettings](
    params=Params,
    methods={"graph": GRAPH} | dict.fromkeys(("base", "time_encoded", "per_frame"), STAGES),
    dataset=mitosis.dataset,
    prediction=mitosis.predict,
    importer=mitosis.importer,
    simulator=mitosis.simulation,
    shipped_models=["micronuclei/segment", "micronuclei/phenotype"],
)
