"""A command for each stage of the pipeline. `dvc repro` calls them in order."""

from importlib import import_module
from typing import Annotated, Any

import typer

from mitoflow.cli.console import progress_bar
from mitoflow.cli.options import Assay, MethodName, examples
from mitoflow.startup import importing

app = typer.Typer()
STAGES = {
    "prepare": "Extract the patches that a method trains on.",
    "tune": "Search a method's hyperparameters with Ray Tune.",
    "train": "Fit a method's model with Ray Train.",
    "register": "Register the trained model as the candidate.",
    "compare": "Compare an assay's models over many random splits.",
    "batch": "Run the model on the workspace's batch.",
}
LONG_STAGES = {"tune": "Trials", "train": "Steps", "compare": "Splits"}


def _stage(name: str) -> Any:
    from mitoflow.mlops.lifetime import stop_with_dvc

    stop_with_dvc()
    with importing():
        return getattr(import_module(f"mitoflow.mlops.stages.{name}"), name)


@app.command(hidden=True)
def resolve() -> None:
    """Write down what DVC cannot see for itself."""
    from mitoflow.mlops.workspace import Workspace

    _stage("resolve")(Workspace.current())


@app.command(epilog=examples("simulate divisions"))
def simulate(assay: Assay) -> None:
    """Simulate an assay's starter data."""
    from mitoflow.assays.contract import Method
    from mitoflow.mlops.workspace import Workspace

    print(_stage("simulate")(Workspace.current(), Method.named(assay).assay))


@app.command(epilog=examples("validate micronuclei"))
def validate(assay: Assay, method: MethodName = None) -> None:
    """Check an assay's data with Great Expectations. Its methods share them."""
    from mitoflow.assays.contract import Method
    from mitoflow.mlops.workspace import Workspace

    workspace, chosen = Workspace.current(), Method.named(assay, method)
    print(_stage("validate")(workspace, chosen.assay))


@app.command(epilog=examples("evaluate micronuclei", "evaluate micronuclei --method clsa"))
def evaluate(
    assay: Assay,
    method: MethodName = None,
    track: Annotated[
        bool, typer.Option(help="Log the scores to MLflow now; `register` does otherwise.")
    ] = True,
) -> None:
    """Score the trained model on the test split."""
    from mitoflow.assays.contract import Method
    from mitoflow.mlops.workspace import Workspace

    workspace, chosen = Workspace.current(), Method.named(assay, method)
    print(_stage("evaluate")(workspace, chosen, track))


def _add(name: str) -> None:
    @app.command(
        name,
        help=STAGES[name],
        hidden=name == "batch",
        epilog=examples("compare morphology")
        if name == "compare"
        else examples(f"{name} micronuclei", f"{name} micronuclei --method clsa"),
    )
    def command(assay: Assay, method: MethodName = None) -> None:
        from mitoflow.assays.contract import Method
        from mitoflow.mlops.workspace import Workspace

        workspace, chosen = Workspace.current(), Method.named(assay, method)
        workspace.method_params(chosen)  # a bad parameter is refused before the slow imports
        if name not in LONG_STAGES:
            print(_stage(name)(workspace, chosen))
            return
        with progress_bar(LONG_STAGES[name]) as progress:
            message = _stage(name)(workspace, chosen, progress)
        print(message)


for _name in STAGES:
    _add(_name)
