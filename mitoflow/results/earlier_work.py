"""What a person did to a results folder outlasts another run into it, or stops that run."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Entry, Plan, Run
from mitoflow.results.audit import Audit
from mitoflow.results.decisions import Decision, Fields, fields_under, is_on_object
from mitoflow.results.folder import LABELS, labels_edited, with_files
from mitoflow.results.job import Job
from mitoflow.results.records import RecordFiles
from mitoflow.results.review_log import ReviewLog
from mitoflow.statistics.design import Control, Design, comparable, control_names, names_conditions


class EarlierWork:
    def __init__(self, folder: Path, earlier: Run, job: Job) -> None:
        self.folder, self.earlier, self.job = folder, earlier, job
        self.entries = {entry["name"]: entry for entry in with_files(earlier)}
        self.sources = {source.name: source for source in job.sources}
        self.log, self.fields = ReviewLog(folder, earlier), Fields(list(self.entries.values()))
        self.decisions = self.fields.in_force(self.log.history())
        self.edited = {
            name: f"{path} was edited"
            for name, entry in self.entries.items()
            if job.analyser.mask_kinds
            for path in RecordFiles(folder, entry["stem"]).edited_masks()
        }
        reviewed = (row["field"] for row in self.decisions if is_on_object(row))
        audit = Audit.latest(self.log)
        audited = audit.fields_of(earlier) if audit and audit.answers else set()
        # Why each of these fields must keep the very record that it has.
        self.pinned = {name: f"{name} was audited" for name in self.entries if name in audited}
        self.pinned |= {name: f"{name} was reviewed" for name in reviewed} | self.edited

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        found = {}
        for name, source in self.sources.items():
            with suppress(MitoflowError):  # it is reported when its own turn comes
                found[name] = self.job.provenance(source)["fingerprint"]
        return found

    @cached_property
    def same_experiment(self) -> bool:
        before = {entry["fingerprint"] for entry in self.entries.values()}
        return "" in before or not before.isdisjoint(self.fingerprints.values())

    def restore_corrections(self) -> Control:
        """Correct the sources' designs again, and return the control.

        A correction holds until the inputs themselves say something new.
        """
        for name, source in self.sources.items():
            if "original_design" in (entry := self.entries.get(name, {})) and self.same_experiment:
                source.design = _merged(entry["original_design"], entry["design"], source.design)
        asked = self.job.request.options.control
        given, original, corrected = (
            set(map(comparable, control_names(control)))
            for control in (asked, self.earlier["original_control"], self.earlier["control"])
        )
        designs = (source.design for source in self.sources.values())
        is_there = corrected and names_conditions(designs, self.earlier["control"])
        if given == original != corrected and is_there and self.same_experiment:
            return self.earlier["control"]
        return asked

    def plans(self) -> Mapping[str, Plan] | None:
        """The scale stays as it was while anything is pinned to it, unless fields were added."""
        unchanged = self.earlier.get("setup") == self.job.setup
        analysed = {entry["name"] for entry in self.earlier["fields"]}
        if self.pinned and unchanged and self.sources.keys() <= analysed:
            return {name: self.entries[name]["plan"] for name in self.sources}
        return None

    def unreadable(self, analysed: list[Entry]) -> list[Entry]:
        """The earlier entries whose inputs now fail. Their files may be all that is left."""
        names = {failure.field for failure in self.job.failures}
        files = {Path(failure.file) for failure in self.job.failures}
        stems = {entry["stem"].casefold() for entry in analysed}

        def failed(entry: Entry) -> bool:
            paths = [Path(path) for path in entry.get("inputs", ())]  # none, if never analysed
            return any(entry["name"] in names or files & {path, *path.parents} for path in paths)

        gone = (entry for entry in self.entries.values() if entry["stem"].casefold() not in stems)
        return list(filter(failed, gone))

    def review(self, plans: Mapping[str, Plan]) -> list[Decision]:
        """The decisions in force so far. Stops if this run would lose any.

        Those on images that are gone stay in the log, and hold again if the images come back.
        """
        self.check_labels()
        designs = {name: source.design for name, source in self.sources.items()}
        dropped = set[str]()
        for decision in self.decisions:
            now, then = fields_under(decision, designs), self.fields.under(decision)
            escaped = decision["field"] and any(  # its image is still here, by another name
                fingerprint in decision["fingerprint"] and name not in self.entries
                for name, fingerprint in self.fingerprints.items()
                if name not in now
            )
            if escaped or not (self.same_experiment and self._was_made_on(decision, now)):
                _stop(f"{decision['field'] or 'well ' + decision['well']} was reviewed")
            if not is_on_object(decision):
                dropped |= set(then) - self.sources.keys()
        for name, work in self.pinned.items():
            source, stem = self.sources.get(name), self.entries[name]["stem"]
            key = source and self.job.key(source, plans[name], self.job.provenance(source))
            if key and RecordFiles(self.folder, stem).holds(key):
                continue
            if name not in dropped or name in self.edited:
                _stop(work)
        self.log.add()
        return self.decisions

    def _was_made_on(self, decision: Decision, names: list[str]) -> bool:
        seen = decision["fingerprint"].split()
        return not seen or all(self.fingerprints.get(name) in seen for name in names)

    def check_labels(self) -> None:
        if labels_edited(self.folder, self.earlier):
            _stop(f"{self.folder / LABELS} was edited")


def _merged(original: Design, corrected: Design, given: Design) -> Design:
    merged = {
        key: (corrected if given.get(key) == original.get(key) else given).get(key)
        for key in {**corrected, **given}
    }
    return {key: value for key, value in merged.items() if value is not None}


def _stop(work: str) -> None:
    raise MitoflowError(f"{work}, and this run would undo that; choose another --out")
