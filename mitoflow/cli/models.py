"""Commands for the model registry."""

from typing import Annotated

import typer
from typer import Argument, Option

from mitoflow.cli.console import print_table
from mitoflow.cli.options import examples

app = typer.Typer()
Name = Annotated[
    str, Argument(metavar="MODEL", help="An assay, or ASSAY-METHOD, as `mitoflow models` lists.")
]


@app.command(epilog=examples("models"))
def models() -> None:
    """List the registered versions and their aliases."""
    from mitoflow.mlops.registry import Registry
    from mitoflow.mlops.workspace import Workspace

    workspace = Workspace.current()
    registry, rows = Registry(workspace), []
    for method in workspace.methods:
        aliases = registry.aliases(method)
        for number, version in registry.versions(method).items():
            names = ", ".join(
                sorted(alias for alias, target in aliases.items() if target == number)
            )
            facts = (
                version.tags.get(tag, "")[:8]
                for tag in ("validation_score", "dvc.data.md5", "mlflow.source.git.commit")
            )
            rows.append([method.registry_name, number, names, *facts])
    if not rows:
        print("No model is registered yet; run `dvc repro`.")
        return
    print_table([["model", "version", "aliases", "validation", "data", "commit"], *rows])


@app.command(epilog=examples("promote micronuclei", "promote micronuclei-clsa 3"))
def promote(
    name: Name, version: Annotated[str, Argument(help="A version's number or alias.")] = "candidate"
) -> None:
    """Put a version in production, where `count` then finds it."""
    from mitoflow.assays.contract import Method
    from mitoflow.mlops.registry import Registry
    from mitoflow.mlops.workspace import Workspace

    number = Registry(Workspace.current()).promote(Method.registered_as(name), version)
    print(f"{name} version {number} is in production.")


@app.command(epilog=examples("rollback micronuclei"))
def rollback(name: Name) -> None:
    """Return to the version that was in production before."""
    from mitoflow.assays.contract import Method
    from mitoflow.mlops.registry import Registry
    from mitoflow.mlops.workspace import Workspace

    number = Registry(Workspace.current()).rollback(Method.registered_as(name))
    print(f"{name} version {number} is in production again.")


@app.command(epilog=examples("ui", "ui --port 5001 --no-browser"))
def ui(
    port: Annotated[int, Option(min=1, max=65535)] = 5000,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Browse runs and models in the MLflow UI."""
    from mitoflow.mlops.ui import open_ui
    from mitoflow.mlops.workspace import Workspace

    open_ui(
        Workspace.current(),
        port,
        browser,
        lambda address: print(f"MLflow UI: {address}", flush=True),
    )
