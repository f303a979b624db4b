"""A version beside the model in use: on the lab's own data, and apart from those on the rest."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from mitoflow.assays.contract import Method
from mitoflow.datasets.manifest import as_stored, fingerprints
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import SIMULATED, Model
from mitoflow.mlops.baseline import Baseline, baseline
from mitoflow.mlops.cross_validation import cross_validated, folds, settings_of
from mitoflow.mlops.manifests import scan_data
from mitoflow.mlops.registry import Version
from mitoflow.mlops.training_inputs import starting_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.training.comparison import Difference, Outcomes, difference, errors, labelled_classes
from mitoflow.training.settings import LoopSettings


@dataclass(frozen=True)
class Scores:
    difference: Difference  # against itself, if there is no incumbent
    datasets: list[str]
    test_items: int
    cross_validated_items: int = 0


@dataclass
class Verdict:
    candidate: Model
    incumbent: Model | None = None
    lab: Scores | None = None
    rest: Scores | None = None
    baseline: Baseline | None = None
    objections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def scores(self) -> list[Scores]:
        return [scores for scores in (self.lab, self.rest) if scores]

    @property
    def gain(self) -> str:
        """On the lab's data, in words."""
        if not (self.lab and self.incumbent):
            return ""
        new, old = self.lab.difference.errors
        change = f" ({abs(new - old) / old:.0%} {'fewer' if new < old else 'more'})" if old else ""
        return f"errors on your own data: {old} before, {new} now{change if new != old else ''}"


def judge(
    workspace: Workspace,
    method: Method,
    candidate: Model,
    current: Version | None,
    announce: Callable[[str], None],
) -> Verdict:
    verdict = Verdict(candidate)
    if candidate.artificial == SIMULATED:
        verdict.objections.append("it was trained on simulated data")
    try:
        verdict.incumbent = (
            current.model(workspace, "production") if current else method.shipped_model()
        )
        _Comparison(workspace, method, verdict, announce).run()
    except MitoflowError as error:
        verdict.objections.append(f"it could not be compared: {error}")
    if verdict.incumbent and verdict.scores:
        verdict.objections += objections(verdict.lab, verdict.rest, verdict.incumbent.origin)
        try:
            verdict.baseline = baseline(workspace, method, candidate, verdict.incumbent)
        except MitoflowError as error:
            verdict.notes.append(f"the control was not analysed again: {error}")
    return verdict


def objections(lab: Scores | None, rest: Scores | None, incumbent: str) -> list[str]:
    """Only a gain on the lab's data pays for a small loss on the rest."""
    found = []
    if lab and lab.difference.worse:
        scores, (new, old) = lab.difference, lab.difference.errors
        found.append(
            f"it is worse than {incumbent} on your own data: {new} errors vs {old}, and a mean F1 "
            f"of {scores.new:.3f} vs {scores.old:.3f}"
        )
    if rest and (loss := rest.difference.old - rest.difference.new) > 0:
        worse = f"worse than {incumbent} on {', '.join(rest.datasets)}, by {loss:.2g}"
        if not (lab and lab.difference.better):
            found.append(f"it is {worse}, and shows no gain on data of your own")
        elif rest.difference.clearly_worse:
            found.append(f"it is clearly {worse}")
    return found


class _Comparison:
    def __init__(
        self,
        workspace: Workspace,
        method: Method,
        verdict: Verdict,
        announce: Callable[[str], None],
    ) -> None:
        self.workspace, self.method, self.verdict = workspace, method, verdict
        self.announce, self.candidate = announce, verdict.candidate
        self.incumbent = verdict.incumbent or verdict.candidate
        self.unscored: list[MitoflowError] = []

    def run(self) -> None:
        verdict, table = self.verdict, _items(self.workspace, self.method.assay)
        tested = table[table["split"] == "test"]
        if seen := _seen_in_words(self.candidate, tested):
            verdict.objections.append(f"it was trained on {seen}")
        if verdict.incumbent and (seen := _seen_in_words(verdict.incumbent, tested)):
            verdict.notes.append(
                f"{verdict.incumbent.origin} has the advantage: it was trained on {seen}"
            )
        rest = tested[~tested["lab"]]
        if new := self._candidate_on(rest):
            verdict.rest = _scores(new, self._outcomes(self.incumbent, rest), rest, rest[:0])
        verdict.lab = self._on_lab(table)
        if not verdict.scores:
            raise next(iter(self.unscored), MitoflowError("no test item holds a labelled object"))
        if not verdict.rest and len(rest):
            verdict.notes += [f"only your own data were scored: {why}" for why in self.unscored[:1]]

    def _on_lab(self, table: pd.DataFrame) -> Scores | None:
        """Each dataset on its test items. One that has none is cross-validated."""
        new: dict[str, Counter[tuple[str, str]]] = {}
        direct, learnt = table[:0], table[:0]
        for _, items in table[table["lab"]].groupby("dataset"):
            unseen = ~_seen(self.candidate, items)
            # What was imported after the training is as good as held out.
            for held_out in (items[items["split"] == "test"], items[unseen]):
                if outcomes := self._candidate_on(held_out):
                    new, direct = {**new, **outcomes}, pd.concat([direct, held_out])
                    break
            else:
                learnt = pd.concat([learnt, items[~unseen]])
        if parts := self._folds(learnt):
            trained_on = table[(table["split"] != "test") & _seen(self.candidate, table)]
            new |= cross_validated(
                self.workspace, self.method, self.candidate, trained_on, parts, self.announce
            )
        crossed = pd.concat([table[:0], *parts])
        if not labelled_classes(new):
            return None
        # In the same portions, since a portion's images share one scale.
        portions = [*(items for _, items in direct.groupby("dataset")), *parts]
        old = {k: v for items in portions for k, v in self._outcomes(self.incumbent, items).items()}
        return _scores(new, old, direct, crossed)

    def _folds(self, learnt: pd.DataFrame) -> list[pd.DataFrame]:
        """Of those items that neither the model in use nor the one started from has seen."""
        if not self.verdict.incumbent or learnt.empty:
            return []
        settings = settings_of(self.workspace, self.method, self.candidate)
        start = starting_model(self.workspace, self.method, settings)
        fresh = learnt[~(_seen(self.incumbent, learnt) | _seen(start or self.incumbent, learnt))]
        fresh = self._scored_groups(fresh)
        if fresh.empty and not self._candidate_on(learnt):
            return []
        if isinstance(settings, LoopSettings) and not start:
            why = "it was trained from scratch, which takes too long to repeat"
        elif not len(fresh):
            why = f"{self.incumbent.origin}, or the model it started from, has seen them all"
        elif fresh["group"].nunique() == 1:
            why = "all are of one field or movie; label a second"
        else:
            return folds(fresh)
        names = ", ".join(sorted(set(learnt["dataset"])))
        self.verdict.notes.append(f"the labels of {names} could not be cross-validated: {why}")
        return []

    def _scored_groups(self, learnt: pd.DataFrame) -> pd.DataFrame:
        """Those that hold labels for this method. A note says how well they were learnt."""
        scored, before, now = [], 0, 0
        for group, items in learnt.groupby("group"):
            if outcomes := self._candidate_on(items):
                scored.append(group)
                before += errors(self._outcomes(self.incumbent, items))
                now += errors(outcomes)
        if scored:
            self.verdict.notes.append(
                f"errors on the labels that it was trained on: {before} before, {now} now"
            )
        return learnt[learnt["group"].isin(scored)]

    def _outcomes(self, model: Model, items: pd.DataFrame) -> Outcomes:
        params = self.workspace.params(self.method.assay)
        return self.method.stages.evaluator.outcomes(model, items, params, self.candidate)

    def _candidate_on(self, items: pd.DataFrame) -> Outcomes | None:
        """None if they hold nothing that this method is scored on."""
        try:
            outcomes = self._outcomes(self.candidate, items) if len(items) else {}
        except MitoflowError as error:
            self.unscored.append(error)
            return None
        return outcomes if labelled_classes(outcomes) else None


def _scores(new: Outcomes, old: Outcomes, tested: pd.DataFrame, crossed: pd.DataFrame) -> Scores:
    if labelled_classes(new) != labelled_classes(old):
        raise MitoflowError("the two models have different classes")
    datasets = sorted({*tested["dataset"], *crossed["dataset"]})
    return Scores(difference(new, old), datasets, len(tested), len(crossed))


def _items(workspace: Workspace, assay: str) -> pd.DataFrame:
    """Scanned afresh, since the pipeline's manifest may be older than the data."""
    table = workspace.rooted(assay, pd.DataFrame(as_stored(scan_data(workspace, assay))))
    tested = table["split"] == "test"
    if (tested & (table["dataset"] != SIMULATED)).any():
        table = table[~tested | (table["dataset"] != SIMULATED)]
    if faults := table["fault"][(table["fault"] != "") & (table["split"] == "test")].tolist():
        raise MitoflowError(faults[0])
    return table[table["fault"] == ""]


def _seen(model: Model, items: pd.DataFrame) -> pd.Series:
    """Found by content, so that a new name hides nothing. Validation items count too."""
    seen = set(model.description["data"]["items"])
    rows = items.to_dict("records")
    return pd.Series([bool(seen & fingerprints(row)) for row in rows], items.index, bool)


def _seen_in_words(model: Model, tested: pd.DataFrame) -> str:
    items = tested["item"][_seen(model, tested)].tolist()
    return f"{len(items)} of the test items, such as {items[0]}" if items else ""
