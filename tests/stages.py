"""An assay's own part of each stage, called directly, which saves starting Ray and MLflow."""

import yaml

from mitoflow.assays.contract import Method
from mitoflow.inference.models import open_model, seal
from mitoflow.mlops.stages.prepare import prepare
from mitoflow.mlops.stages.simulate import simulate
from mitoflow.mlops.stages.validate import validate
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder, read_json
from mitoflow.training.loop import fit
from mitoflow.training.settings import LoopSettings


def workspace_with(root, assay, **section):
    """With its data simulated, if it asks for that, and validated."""
    section = {"data": {"datasets": ["simulated"]}, "scoring": {}, "batch": {}} | section
    params = {"pipeline": {"assays": [assay], "methods": {}}, assay: section}
    (root / "params.yaml").write_text(yaml.safe_dump(params))
    workspace = Workspace(root)
    simulate(workspace, assay)
    validate(workspace, assay)
    return workspace


def trained(workspace, assay, name=None, start=None, **changes):
    """The model, and its scores on the test split."""
    method = Method.named(assay, name)
    patches = workspace.artifact(method, "patches")
    if not patches.exists():
        prepare(workspace, method)
    settings = workspace.method_params(method).train
    settings = type(settings)(**settings.model_dump(exclude_unset=True) | changes)
    folder = fresh_folder(workspace.artifact(method, "model"))
    if isinstance(settings, LoopSettings):
        task = method.task(patches, settings, start)
        *_, last = fit(task, settings)
        described = task.export(last.network.eval(), folder)
    else:
        described = method.estimate(patches, settings, folder)
    facts = {"settings": settings.model_dump(), "data": read_json(patches / "data.json")}
    seal(folder, {"assay": assay, "method": method.name} | described | facts)
    model, out = open_model(folder), fresh_folder(workspace.artifact(method, "evaluation"))
    tested, params = workspace.manifest(assay, "test"), workspace.params(assay)
    return model, method.stages.evaluator.evaluate(model, tested, params, out)
