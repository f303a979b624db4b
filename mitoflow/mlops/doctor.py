"""What is installed, what this machine has, and which servers answer."""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from mitoflow import __version__
from mitoflow.errors import MitoflowError, last_line
from mitoflow.mlops.cluster import EMBEDDED, ray_session
from mitoflow.mlops.production import in_production
from mitoflow.mlops.store import Store
from mitoflow.mlops.workspace import Workspace
from mitoflow.results.workers import usable_cores

PACKAGES = {
    "counting": ("numpy", "opencv-python-headless", "tifffile", "scikit-learn"),
    "statistics": ("scipy", "xlsxwriter"),
    "[train]": ("torch", "torchvision", "ray", "mlflow", "dvc", "great-expectations"),
    "[lab]": ("dvc-s3", "boto3"),
}
PATIENCE = 20  # seconds, for the DVC remote
# In a process of its own, since no setting limits how long every kind of remote is tried.
ASK_THE_REMOTE = (
    "from dvc.repo import Repo; remote = Repo().cloud.get_remote();"
    "remote.fs.exists(remote.path + '/files'); print(remote.name)"
)


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    fault: bool = False


def examine() -> Iterator[Finding]:
    system = f"{platform.system()} {platform.machine()}"
    yield Finding("mitoflow", f"{__version__}, Python {platform.python_version()}, {system}")
    for part, names in PACKAGES.items():
        yield Finding(part, _versions(names))
    yield _tried("devices", _devices)
    workspace = Workspace.find()
    if not workspace:
        yield Finding("workspace", "none here; `count` uses the shipped weights")
    else:
        yield (found := _tried("workspace", lambda: _described(workspace)))
        yield (store := _tried("MLflow", lambda: _store(workspace)))
        if not found.fault and not store.fault:
            yield _tried("models", lambda: _models(workspace))
        yield _tried("DVC remote", lambda: _remote(workspace))
    yield _tried("Ray", _ray)


def _tried(subject: str, look: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, look())
    except MitoflowError as error:
        return Finding(subject, "; ".join(str(error).splitlines()), True)
    except ModuleNotFoundError as error:
        return Finding(subject, f'this needs {error.name}: pip install ".[train]"', True)


def _versions(names: tuple[str, ...]) -> str:
    try:
        return ", ".join(f"{name} {version(name)}" for name in names)
    except PackageNotFoundError:
        return "not installed"


def _devices() -> str:
    from mitoflow.inference.runtime import runtime_facts

    found = [f"{usable_cores()} cores", runtime_facts()]
    if find_spec("torch"):
        import torch

        names = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
        found.append(f"training on {', '.join(names) or 'the CPU'}")
    return "; ".join(found)


def _described(workspace: Workspace) -> str:
    assays = ", ".join(workspace.sections["pipeline"].assays)
    if not shutil.which("mitoflow"):
        raise MitoflowError("`dvc` would not find mitoflow on the PATH; activate its environment")
    return f"{workspace.root}: {assays}; {shutil.disk_usage(workspace.root).free / 1e9:.0f} GB free"


def _store(workspace: Workspace) -> str:
    if not workspace.has_store and not workspace.lost_its_store:
        return "no runs yet"
    Store(workspace)
    return f"{workspace.store_name} answers"


def _models(workspace: Workspace) -> str:
    production = in_production(workspace) if workspace.has_store else {}
    return ", ".join(
        production[name].title("production")
        if (name := method.registry_name) in production
        else f"{name} {'shipped' if method.shipped_model() else 'none'}"
        for method in workspace.methods
    )


def _remote(workspace: Workspace) -> str:
    if not find_spec("dvc"):
        return "not asked, without [train]"
    command = [sys.executable, "-c", ASK_THE_REMOTE]
    try:
        asked = subprocess.run(
            command, cwd=workspace.root, capture_output=True, text=True, timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        raise MitoflowError(f"does not answer within {PATIENCE} s") from None
    if "NoRemoteError" in asked.stderr:
        return "none is set"
    if asked.returncode:
        raise MitoflowError(f"does not answer: {last_line(asked.stderr)}")
    return f"{asked.stdout.strip()} answers"


def _ray() -> str:
    if (address := os.environ.get("RAY_ADDRESS") or EMBEDDED) == EMBEDDED:
        return "no cluster is set; training starts its own, on loopback"
    with ray_session(address):
        import ray

        nodes, has = sum(node["Alive"] for node in ray.nodes()), ray.cluster_resources()
    cores, gpus = (int(has.get(kind, 0)) for kind in ("CPU", "GPU"))
    return f"{address} answers: {nodes} nodes, {cores} cores, {gpus} GPUs"
