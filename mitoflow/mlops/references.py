"""From what a user calls a model to its folder, and the criteria that it is run with."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method, declared
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model, open_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.settings import Settings


class NoModelError(MitoflowError):
    """None ships, and none is in production."""


def scoring_in_force(assay: str, changes: Mapping[str, Any]) -> Settings:
    """The workspace's criteria if there is one, else the defaults, with `changes` on top."""
    workspace = Workspace.find()
    params = workspace.sections.get(assay) if workspace else None
    values = (params.scoring.model_dump() if params else {}) | dict(changes)
    return declared(assay).params.criteria().parse(values, "scoring.")


def find_model(assay: str, method_name: str | None, reference: str | Path | None) -> Model:
    """By default the workspace's `production`, and failing that the weights that ship."""
    method = Method.named(assay, method_name)
    text = str(reference or "")
    aliased = text in ("production", "candidate", "shipped") or text.isdecimal()
    if text and not aliased and (Path(text).exists() or not text.isidentifier()):
        model = open_model(Path(text))
        found = model.description["assay"], model.method
        if found != (assay, method_name or model.method):
            raise MitoflowError(f"{text} is a model of {found[0]}, method {found[1]}")
        return model

    workspace = Workspace.find()
    if text != "shipped" and workspace and (workspace.has_store or workspace.lost_its_store):
        from mitoflow.mlops.production import in_production
        from mitoflow.mlops.registry import Registry

        alias = "" if text.isdecimal() else text or "production"
        if alias == "production":
            version = in_production(workspace, method).get(method.registry_name)
        else:
            version = Registry(workspace).version(method, text)
        if version:
            return version.model(workspace, alias)
    if text not in ("", "shipped"):
        where = "`mitoflow models` lists them" if workspace else "this is not a workspace"
        raise MitoflowError(f"there is no model {text!r} of {method.registry_name}; {where}")
    if not (shipped := method.shipped_model()):
        raise NoModelError(
            f"no weights ship for {method.registry_name}; train some with `dvc repro` in a "
            f"workspace, then run `mitoflow promote {method.registry_name}`"
        )
    return shipped


def with_companions(model: Model, reference: str | None = None) -> Model:
    """The model that a run is led by, with those that run beside it.

    The others are in production, or else shipped; or all shipped, if that is the `reference`.
    A companion that is given takes its place beside the default method's model.
    """
    assay, others = model.description["assay"], "shipped" if reference == "shipped" else None
    companions = {
        name: model if name == model.method else find_model(assay, name, others)
        for name in declared(assay).companions
    }
    leading = model
    if model.method in companions:
        with suppress(NoModelError):  # the companion then runs alone
            leading = find_model(assay, None, others)
    return replace(leading, companions=companions)
