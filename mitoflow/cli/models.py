"""Commands for the model registry."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from mitoflow.cli.console import print_table
from mitoflow.cli.options import examples
from mitoflow.errors import MitoflowError

if TYPE_CHECKING:
    from mitoflow.mlops.verdict import Scores, Verdict

app = typer.Typer()
Name = Annotated[
    str, Argument(metavar="MODEL", help="An assay, or ASSAY-METHOD, as `mitoflow models` lists.")
]


@app.command(epilog=examples("models"))
def models() -> None:
    """List the registered versions, with their scores, data and aliases."""
    from mitoflow.assays.contract import Method
    from mitoflow.inference.models import SIMULATED
    from mitoflow.mlops.lineage import COMMIT, DATA
    from mitoflow.mlops.registry import Registry
    from mitoflow.mlops.workspace import Workspace

    workspace = Workspace.current()
    registry, rows = Registry(workspace), []
    for method in (known for known in Method.every() if known.assay in workspace.sections):
        aliases = registry.aliases(method)
        for number, version in registry.versions(method).items():
            tags = defaultdict(str, version.tags)
            names = sorted(alias for alias, target in aliases.items() if target == number)
            notes = [SIMULATED] if tags[SIMULATED] == "true" else []
            if reason := tags["promotion.reason"]:
                notes.append(f"forced: {reason}")
            scores = [tags["validation_score"], tags["test_score"]]
            origin = [tags[DATA][:8], tags[COMMIT][:8]]
            rows.append(
                [version.name, number, ", ".join(names), *scores, *origin, "; ".join(notes)]
            )
    if not rows:
        print("No model is registered yet; run `dvc repro`.")
        return
    print_table(
        [["model", "version", "aliases", "validation", "test", "data", "commit", ""], *rows]
    )


@app.command(
    epilog=examples(
        "promote micronuclei", 'promote micronuclei-clsa 3 --force --reason "better on our stain"'
    )
)
def promote(
    name: Name,
    version: Annotated[str, Argument(help="A version's number or alias.")] = "candidate",
    force: Annotated[bool, Option("--force", help="Override a refusal; needs --reason.")] = False,
    reason: Annotated[
        str, Option(metavar="TEXT", help="The reason for --force, which is recorded.")
    ] = "",
) -> None:
    """Put a version in production, if it is better on your data and not clearly worse elsewhere."""
    if force != bool(reason.strip()):
        raise MitoflowError('--force and --reason "why" must be given together')
    from mitoflow.assays.contract import Method
    from mitoflow.mlops import promotion
    from mitoflow.mlops.workspace import Workspace

    method = Method.registered_as(name)
    workspace = Workspace.current()
    print(promotion.promote(workspace, method, version, reason.strip(), _show, _announce))


def _announce(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _show(verdict: "Verdict") -> None:
    models = [model.origin for model in (verdict.candidate, verdict.incumbent) if model]
    for scores in verdict.scores:
        _show_scores(scores, models)
    if moved := verdict.baseline:
        subject = f"The control {moved.control}" if moved.control else "With no control named"
        print(f"{subject}, in {moved.fields} image(s) of {moved.results}:")
        rows = (
            [
                shift.measure.axis,
                *(f"{shift.measure.scale * n:.3g}" for n in (shift.new, shift.old)),
            ]
            for shift in moved.shifts
        )
        print_table([["", *models], *rows])
        print("Do not compare results from one model with results from the other.\n")
    if verdict.gain:
        print(f"{verdict.gain.capitalize()}.")
    for note in verdict.notes:
        print(f"Note: {note}")
    sys.stdout.flush()


def _show_scores(scores: "Scores", models: list[str]) -> None:
    found, items = scores.difference, []
    if scores.test_items:
        items.append(f"{scores.test_items} test item(s)")
    if scores.cross_validated_items:
        items.append("cross-validated labels")
    print(f"F1 on {' and '.join(items)} of {', '.join(scores.datasets)}:")
    rows = {name: [f"{f1:.3f}" for f1 in both] for name, both in found.classes.items()}
    rows |= {"mean": [f"{found.new:.3f}", f"{found.old:.3f}"], "errors": [*map(str, found.errors)]}
    print_table([["", *models], *([name, *both[: len(models)]] for name, both in rows.items())])
    spread = "no confidence interval from a single group"
    if found.interval:
        spread = "95% CI {:+.3f} to {:+.3f}".format(*found.interval)
        spread += f", bootstrap over {found.groups} groups"
    print(f"Difference: {found.new - found.old:+.3f} ({spread})\n" if models[1:] else "")


@app.command(epilog=examples("trace results/"))
def trace(results: Annotated[Path, Argument(help="A folder of results.")]) -> None:
    """Show the model version, run, commit and data behind a folder of results."""
    from mitoflow.mlops.trace import trace

    print_table([[name.replace("_", " "), value] for name, value in trace(results).items()])


@app.command(epilog=examples("rollback micronuclei"))
def rollback(name: Name) -> None:
    """Restore the previous production version, or the shipped weights if there is none."""
    from mitoflow.assays.contract import Method
    from mitoflow.mlops.registry import Registry
    from mitoflow.mlops.workspace import Workspace

    number = Registry(Workspace.current()).rollback(Method.registered_as(name))
    if number:
        print(f"{name} version {number} is in production again.")
    else:
        print(f"No version of {name} is in production now, so the shipped weights are used.")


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
