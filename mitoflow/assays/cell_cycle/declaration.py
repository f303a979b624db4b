"""What the `cell_cycle` assay supplies."""

from typing import TYPE_CHECKING

from mitoflow.assays.cell_cycle import settings
from mitoflow.assays.cell_cycle.params import Params
from mitoflow.assays.contract import Assay, Stages
from mitoflow.assays.lazy import LazyModule

if TYPE_CHECKING:
    import mitoflow.assays.cell_cycle.dataset
    import mitoflow.assays.cell_cycle.evaluate
    import mitoflow.assays.cell_cycle.importer
    import mitoflow.assays.cell_cycle.predict
    import mitoflow.assays.cell_cycle.prepare
    import mitoflow.assays.cell_cycle.search
    import mitoflow.assays.cell_cycle.simulation
    import mitoflow.assays.cell_cycle.train

    cell_cycle = mitoflow.assays.cell_cycle
else:
    cell_cycle = LazyModule(__package__)

STAGES = Stages[Params, settings.CutSettings, settings.CellSettings](
    preparer=cell_cycle.prepare,
    network=cell_cycle.train,
    size_check=cell_cycle.train,
    search_figures=cell_cycle.search,
    evaluator=cell_cycle.evaluate,
)
ASSAY = Assay[Params, settings.CellData, settings.SimulationSettings](
    params=Params,
    methods={"slim": STAGES, "cnn": STAGES},
    dataset=cell_cycle.dataset,
    prediction=cell_cycle.predict,
    importer=cell_cycle.importer,
    simulator=cell_cycle.simulation,
    shipped_models=["micronuclei/segment", "micronuclei/phenotype"],
)
