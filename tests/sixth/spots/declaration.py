from mitoflow.assays.spots.params import Params

from mitoflow.assays.contract import Assay, Stages
from mitoflow.assays.lazy import LazyModule

spots = LazyModule(__package__)
LINE = Stages(preparer=spots.prepare, network=spots.train, evaluator=spots.evaluate)
ASSAY = Assay(
    params=Params,
    methods={"line": LINE},
    dataset=spots.dataset,
    prediction=spots.predict,
    simulator=spots.simulation,
)
