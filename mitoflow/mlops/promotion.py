"""Putting a version in production, and the record of that decision."""

from collections.abc import Callable
from getpass import getuser
from typing import Any

from mitoflow.assays.contract import Method
from mitoflow.errors import MitoflowError
from mitoflow.mlops.lineage import lineage_tags
from mitoflow.mlops.registry import Registry
from mitoflow.mlops.tracking import Tracker
from mitoflow.mlops.verdict import Verdict, judge
from mitoflow.mlops.workspace import Workspace
from mitoflow.training.comparison import Difference


def promote(
    workspace: Workspace,
    method: Method,
    reference: str,
    reason: str | None,
    show: Callable[[Verdict], None],
    announce: Callable[[str], None] = lambda line: None,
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
    verdict = judge(workspace, method, version.model(workspace), current, announce)
    show(verdict)
    if verdict.objections and not reason:
        raise MitoflowError(
            "\n  ".join([f"{version.title()} was not promoted:", *verdict.objections])
            + '\nTo override this, add --force --reason "why".'
        )

    tags = {"promotion.by": getuser(), "promotion.over": "nothing"}
    if verdict.incumbent:
        tags["promotion.over"] = verdict.incumbent.origin
    if verdict.gain:
        tags["promotion.gain"] = verdict.gain
    if reason:
        tags |= {"promotion.reason": reason, "promotion.overruled": "; ".join(verdict.objections)}
    tracker, metadata = Tracker(workspace, method, registry.store), {"version": version.number}
    datasets = sorted({name for scores in verdict.scores for name in scores.datasets})
    # The record comes first, so that no forced promotion is ever without its reason.
    with tracker.running(
        f"{method.name} promotion", metadata, tags | lineage_tags(workspace, datasets)
    ) as run:
        tracker.log(run, _metrics(verdict))
        registry.promote(method, version.number, current.number if current else None)
    blank = {name: "" for name in version.tags if name.startswith("promotion.")}
    for name, value in (blank | tags | {"promotion.run": run}).items():
        registry.store.set_model_version_tag(version.name, version.number, name, value)
    registry.link_logged_models(method)
    return f"{version.title()} is in production."


def _metrics(verdict: Verdict) -> dict[str, Any]:
    """Those on the lab's data come first, where there are any; the others lie under `rest`."""

    def of(scores: Difference) -> dict[str, Any]:
        if not verdict.incumbent:
            return {"candidate": scores.new}
        return {
            "candidate": scores.new,
            "incumbent": scores.old,
            "difference": dict(zip(("low", "high"), scores.interval or (), strict=False)),
            "errors": {"candidate": scores.errors[0], "incumbent": scores.errors[1]},
        }

    first, *rest = [of(scores.difference) for scores in verdict.scores] or [{}]
    shifts = verdict.baseline.shifts if verdict.baseline else []
    control = {
        shift.measure.name: {"candidate": shift.new, "incumbent": shift.old} for shift in shifts
    }
    return first | {"rest": rest[0] if rest else {}, "control": control}
