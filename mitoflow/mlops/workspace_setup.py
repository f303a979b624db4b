"""A new workspace, and public data coming into one."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mitoflow.assays.contract import Method, assay_names
from mitoflow.datasets.catalogue import CATALOGUE, entry_named, fetch
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED
from mitoflow.mlops.workspace import PLACEHOLDER, Workspace
from mitoflow.storage import replacing, write_bytes

IGNORED = "/artifacts/\n/data/\n/.mitoflow/\n/mlflow.db*\n/dvc_plots/\n"


def init(folder: Path, assays: Sequence[str] = ()) -> None:
    """With the assays named, or else all."""
    import dvc  # noqa: F401  # fail before anything is written, if the extra is missing

    packaged = Path(__file__).parent / "template"
    template = packaged if packaged.is_dir() else Path(__file__).parents[2]  # a checkout
    names = ("dvc.yaml", "params.yaml")
    if present := [name for name in (*names, "data.dvc", ".dvc") if (folder / name).exists()]:
        raise MitoflowError(f"{folder / present[0]} exists already")
    chosen = [Method.named(name).assay for name in dict.fromkeys(assays)]
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(template / name, folder / name)
    if chosen:
        _keep_only(folder, chosen)
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(f"\n{IGNORED}" if ignored.tell() else IGNORED)
    _make_folders(Workspace(folder))
    _run(folder, "git", "init", "--quiet")
    from dvc.repo import Repo

    with Repo.init(str(folder)) as repository, repository.config.edit() as config:
        config["core"].update(analytics=False, check_update=False)
    _run(folder, sys.executable, "-m", "dvc", "add", "data", "--quiet")


def _keep_only(folder: Path, assays: list[str]) -> None:
    with editing(folder / "params.yaml") as values:
        pipeline = values["pipeline"]
        pipeline["assays"][:] = assays
        for name in (name for name in assay_names() if name not in assays):
            values.pop(name, None)
        methods = {k: entry for k, entry in pipeline["methods"].items() if entry["assay"] in assays}
        for assay in sorted(set(assays) - {entry["assay"] for entry in methods.values()}):
            default = Method.named(assay).name
            methods[f"{assay}-{default}"] = {"assay": assay, "method": default}
        pipeline["methods"] = methods


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    """Keeps comments and layout."""
    from ruamel.yaml import YAML

    editor = YAML()
    editor.indent(mapping=2, sequence=4, offset=2)
    editor.width = 200
    yield (values := editor.load(path))
    with replacing(path) as scratch:
        editor.dump(values, scratch)


def _make_folders(workspace: Workspace) -> None:
    """An assay that starts on a simulation has no data yet, but its stages watch these folders."""
    for assay in workspace.sections["pipeline"].assays:
        if SIMULATED in workspace.params(assay).data.datasets:
            for folder, text in (
                (workspace.data(assay), f"`mitoflow data import {assay} PATH` fills this folder."),
                (workspace.batch(assay), f"`dvc repro` runs {assay} on what you put here."),
            ):
                write_bytes(folder / PLACEHOLDER, f"{text}\n".encode())


def _run(folder: Path, *command: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise MitoflowError(f"`{' '.join(command)}` failed in {folder}:\n{result.stderr.strip()}")


def fetch_data(
    workspace: Workspace, names: Sequence[str], progress: Callable[[int, int], None]
) -> list[Path]:
    """With no names: the starter data, and a batch of their images to count."""
    entries = [entry_named(name) for name in names] or [
        e for e in CATALOGUE.values() if e.starter_batch
    ]
    if not names:
        _make_folders(workspace)
        entries = [e for e in entries if e.assay in workspace.sections["pipeline"].assays]
    folders = [workspace.data(entry.assay) / entry.name for entry in entries]
    for entry, folder in zip(entries, folders, strict=True):
        fetch(entry, folder, progress)
        batch = workspace.batch(entry.assay)
        if not names and not batch.exists():
            with replacing(batch) as scratch:
                for image in folder.glob(entry.starter_batch):
                    condition = scratch / image.parts[-3]
                    condition.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(image, condition / image.name)
    return folders
