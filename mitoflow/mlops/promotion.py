"""Whether a version may replace the model in use, and the record of that decision."""

from collections.abc import Callable
from dataclasses import dataclass, field
from getpass import getuser

import pandas as pd

from mitoflow.assays.contract import Method
from mitoflow.datasets.manifest import as_stored, fingerprints
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED, Model
from mitoflow.mlops.lineage import lineage_tags
from mitoflow.mlops.manifests import scan_data
from mitoflow.mlops.registry import Registry, Version
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.workspace import Workspace
from mitoflow.training.comparison import Difference, difference, labelled_classes


@dataclass
class Verdict:
    candidate: Model
    incumbent: Model | None
    datasets: list[str] = field(default_factory=list)
    items: int = 0
    scores: Difference | None = None  # against itself, if there is no incumbent
    objections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def promote(
    workspace: Workspace,
    method: Method,
    reference: str,
    reason: str | None,
    show: Callable[[Verdict], None],
) -> str:
    """A reason overrules the objections. Returns what was done."""
    registry = Registry(workspace)
    version, current = (registry.version(method, alias) for alias in (reference, "production"))
    if not version:
        raise MitoflowError(
            f"{method.registry_name} has no version {reference!r}; see `mitoflow models`"
        )
    if current and current.number == version.number:
        return f"{version.title()} is in production already."
    verdict = judge(workspace, method, version.model(workspace), current)
    show(verdict)
    if verdict.objections and not reason:
        raise MitoflowError(
            "\n  ".join([f"{version.title()} was not promoted:", *verdict.objections])
            + '\nTo overrule this, add --force --reason "why".'
        )

    tags = {"promotion.by": getuser(), "promotion.over": "nothing"}
    if verdict.incumbent:
        tags["promotion.over"] = verdict.incumbent.origin
    if reason:
        tags |= {"promotion.reason": reason, "promotion.overruled": "; ".join(verdict.objections)}
    tracker, metadata = Tracker(workspace, method, registry.store), {"version": version.number}
    # The record comes first, so that no forced promotion is ever without its reason.
    with tracker.running(
        f"{method.name} promotion", metadata, tags | lineage_tags(workspace, verdict.datasets)
    ) as run:
        if scores := verdict.scores:
            tracker.log(run, {"candidate": scores.new})
            if verdict.incumbent:
                ends = dict(zip(("low", "high"), scores.interval or (), strict=False))
                tracker.log(run, {"incumbent": scores.old, "difference": ends})
        registry.promote(method, version.number, current.number if current else None)
    blank = {name: "" for name in version.tags if name.startswith("promotion.")}
    for name, value in (blank | tags | {"promotion.run": run}).items():
        registry.store.set_model_version_tag(version.name, version.number, name, value)
    return f"{version.title()} is in production."


def judge(
    workspace: Workspace, method: Method, candidate: Model, current: Version | None
) -> Verdict:
    verdict = Verdict(candidate, None)
    if candidate.artificial == SIMULATED:
        verdict.objections.append("it was trained on simulated data")
    try:
        verdict.incumbent = (
            current.model(workspace, "production") if current else method.shipped_model()
        )
        _compare(workspace, method, verdict)
    except MitoflowError as error:
        verdict.objections.append(f"it could not be compared: {error}")
    return verdict


def _compare(workspace: Workspace, method: Method, verdict: Verdict) -> None:
    candidate, incumbent = verdict.candidate, verdict.incumbent
    tested = _test_items(workspace, method.assay)
    verdict.datasets, verdict.items = sorted(set(tested["dataset"])), len(tested)
    if seen := _seen_by(candidate, tested):
        verdict.objections.append(f"it was trained on {seen}")
    if incumbent and (seen := _seen_by(incumbent, tested)):
        verdict.notes.append(f"{incumbent.origin} has the advantage: it was trained on {seen}")

    evaluator = method.stages.evaluator
    params = workspace.params(method.assay)
    new = evaluator.outcomes(candidate, tested, params, candidate)
    old = evaluator.outcomes(incumbent, tested, params, candidate) if incumbent else new
    if not labelled_classes(new):
        raise MitoflowError("the test items hold no labelled object")
    if labelled_classes(new) != labelled_classes(old):
        raise MitoflowError("the two models have different classes")
    verdict.scores = scores = difference(new, old)
    if incumbent and scores.new < scores.old:
        verdict.objections.append(
            f"it is worse than {incumbent.origin}, by {scores.old - scores.new:.2g}"
        )


def _test_items(workspace: Workspace, assay: str) -> pd.DataFrame:
    """Scanned afresh, since the pipeline's manifest may be older than the data."""
    table = scan_data(workspace, assay)
    tested = table[table["split"] == "test"]
    if len(real := tested[tested["dataset"] != SIMULATED]):
        tested = real
    if not len(tested):
        raise MitoflowError(f"no item of {assay} is in the test split")
    if faults := tested["fault"][tested["fault"] != ""].tolist():
        raise MitoflowError(faults[0])
    return workspace.rooted(assay, pd.DataFrame(as_stored(tested)))


def _seen_by(model: Model, tested: pd.DataFrame) -> str:
    """Found by content, so that a new name hides nothing. Validation items count too."""
    seen = set(model.description["data"]["items"])
    items = [row["item"] for row in tested.to_dict("records") if seen & fingerprints(row)]
    return f"{len(items)} of the test items, such as {items[0]}" if items else ""
