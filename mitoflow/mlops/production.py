"""What is in production. While the workspace's database is unchanged, MLflow is not imported."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.mlops.registry import Registry, Version
from mitoflow.mlops.store import stamp
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import read_json, value_hash, write_json


def remembered(workspace: Workspace, question: Any, ask: Callable[[], Any]) -> Any:
    """A server is asked every time."""
    path = workspace.state / "answers" / f"{value_hash(question)[:16]}.json"
    if not (now := stamp(workspace)):  # taken first, so that a write meanwhile outdates the answer
        return ask()
    with suppress(OSError, MitoflowError):
        if (kept := read_json(path))["stamp"] == now:
            return kept["answer"]
    answer = ask()
    with suppress(OSError):  # counting needs no right to write here
        write_json(path, {"stamp": now, "answer": answer})
    return answer


def in_production(workspace: Workspace, *others: Method) -> dict[str, Version]:
    """By registry name, of the pipeline's methods and any others."""
    methods = {method.registry_name: method for method in (*workspace.methods, *others)}

    def ask() -> list[dict[str, Any]]:
        registry = Registry(workspace)
        found = (registry.version(method, "production") for method in methods.values())
        return [asdict(version) for version in found if version]

    answer = remembered(workspace, ["production", *sorted(methods)], ask)
    return {stored["name"]: Version(**stored) for stored in answer}
