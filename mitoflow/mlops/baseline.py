"""How a control's figures move from one model to another, which breaks a series of experiments."""

from dataclasses import dataclass
from pathlib import Path

from mitoflow.assays.contract import Method, declared
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.folders import earlier_outputs
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.source import Source
from mitoflow.mlops.import_records import imported_from
from mitoflow.mlops.references import with_companions
from mitoflow.mlops.workspace import Workspace
from mitoflow.results.analysis import Hooks, Run
from mitoflow.results.folder import read_run
from mitoflow.results.outputs import Outputs
from mitoflow.results.provenance import recalled_source
from mitoflow.results.review import Review
from mitoflow.results.workers import usable_cores
from mitoflow.statistics.conditions import control_names, is_named
from mitoflow.statistics.measures import Measure

MOST_FIELDS, MOST_MOVIES = 12, 1


@dataclass(frozen=True)
class Shift:
    measure: Measure
    new: float
    old: float


@dataclass(frozen=True)
class Baseline:
    results: Path
    control: str  # without one, the fields are of any condition
    fields: int
    shifts: list[Shift]


def baseline(workspace: Workspace, method: Method, new: Model, old: Model) -> Baseline | None:
    """Of the results folder that was imported last, or else of the workspace's batch."""
    names = reversed(workspace.params(method.assay).data.datasets)
    folders = [imported_from(workspace.dataset(method.assay, name)) for name in names]
    folders.append(workspace.artifact(method, "results"))
    runs = {f: read_run(f, method.assay) for f in folders if f and earlier_outputs(f)}
    if not runs:
        return None
    folder = next((folder for folder, run in runs.items() if run["control"]), next(iter(runs)))
    run, analyser = runs[folder], declared(method.assay).prediction.Predictor
    if run["parameters"].get("masks") or not all("plane" in entry for entry in run["fields"]):
        raise MitoflowError(f"{folder} was not analysed from image files alone")
    selection = analyser.selection
    rejected = Review(run["review"], analyser.tabulator(run)).rejected
    controls = control_names(run["control"])
    entries = [entry for entry in run["fields"] if entry["name"] not in rejected]
    if controls:
        entries = [entry for entry in entries if is_named(entry["design"], controls)]
    if not entries:
        return None
    entries = entries[:: -(-len(entries) // (MOST_MOVIES if selection.movies else MOST_FIELDS))]
    sources = [recalled_source(entry, run, selection) for entry in entries]
    plain = run | {"fields": entries, "review": [], "control": None, "errors": []}
    after, before = (_figures(model, plain, sources) for model in (new, old))
    earlier = {measure.name: value for measure, value in before}
    shifts = [Shift(m, value, earlier[m.name]) for m, value in after if m.name in earlier]
    return Baseline(folder, ", ".join(controls), len(entries), shifts)


def _figures(model: Model, run: Run, sources: list[Source]) -> list[tuple[Measure, float]]:
    """Each measure, pooled over the sources."""
    assay, model = declared(run["assay"]), with_companions(model)
    run = run | {"parameters": run["parameters"] | {"measure": [], "history": None}}
    given = {name: value for name, value in run["parameters"].items() if name != "scoring"}
    options = PredictOptions(**given | {"device": "cpu"})
    scoring = assay.params.criteria()(**run["parameters"]["scoring"])
    analyser = assay.prediction.Predictor(model, options, scoring, Hardware("cpu", usable_cores()))
    companions = {name: other.identity() for name, other in model.companions.items()}
    run = run | {"metadata": analyser.metadata(sources), "companions": companions}
    outputs, plans = Outputs(type(analyser), run, collect=False), analyser.plans(sources, None)
    for entry, source in zip(run["fields"], sources, strict=True):
        outputs.add(entry, analyser.analyse(source, plans[source.name], Hooks()).record)
    summary, figures = outputs.conclude().summary, []
    for measure in summary.measures:
        counted = summary.replicates[[measure.events, measure.total]].dropna().sum()
        if total := counted[measure.total]:
            figures.append((measure, float(counted[measure.events] / total)))
    return figures
