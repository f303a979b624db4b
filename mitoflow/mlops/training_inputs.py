"""What both the search and the final fit start from."""

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.learning.models import Model, open_model
from mitoflow.mlops.workspace import Workspace


def starting_model(workspace: Workspace, method: Method) -> Model | None:
    reference = getattr(workspace.method_params(method).train, "start_from", None)
    if not reference:
        return None
    model = open_model(method.shipped if reference == "shipped" else workspace.root / reference)
    if (model.description["assay"], model.method) != (method.assay, method.name):
        raise MitoflowError(
            f"train.start_from: {reference} is not a model of {method.registry_name}"
        )
    return model
