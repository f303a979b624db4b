"""Giving each source its record, masks and pictures, on this machine or on a cluster's worker."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from mitoflow.inputs.source import Source
from mitoflow.results.analysis import Analyser, Entry, Hooks, Plan, Run
from mitoflow.results.job import Job
from mitoflow.results.records import RecordFiles, mask_name, picture_name, record_name
from mitoflow.results.tabulated import NOT_TABULATED, tabulate
from mitoflow.storage import content_hash, write_bytes, write_files


class Recorded(NamedTuple):
    entry: Entry
    home: Path  # which its files are below
    tabulated: bytes


def entry_of(source: Source) -> Entry:
    return {"name": source.name, "stem": source.stem, "design": source.design}


class Recorder:
    """A source that has its record already, in `folder` or in `root`, keeps it."""

    def __init__(
        self, job: Job, plans: Mapping[str, Plan], folder: Path, root: Path, run: Run | None
    ) -> None:
        """New files go below `root`. With `run`, each new record is tabulated at once."""
        self.job, self.plans, self.folder, self.root = job, plans, folder, root
        self.analysis = _Analysis(job.analyser, run)
        self.remote = job.carried(self.analysis.elsewhere)

    def __call__(self, source: Source, on_frame: Callable[[], None]) -> Recorded:
        plan, origin = self.plans[source.name], self.job.provenance(source)
        key = self.job.key(source, plan, origin)
        entry = entry_of(source) | {"key": key, "plan": plan} | origin
        for home in dict.fromkeys([self.folder, self.root]):
            if RecordFiles(home, source.stem).holds(key):
                return Recorded(entry, home, NOT_TABULATED)
        RecordFiles(self.root, source.stem).clear(self.job.analyser.mask_kinds)
        if self.remote:
            tabulated, files = self.remote(source, entry)
            write_files(self.root, files)
        else:
            tabulated = self.analysis.here(source, entry, self._write, on_frame)
        return Recorded(entry, self.root, tabulated)

    def _write(self, name: str, content: bytes) -> None:
        write_bytes(self.root / name, content)


@dataclass(frozen=True)
class _Analysis:
    analyser: Analyser[Any]
    run: Run | None

    def here(
        self,
        source: Source,
        entry: Entry,
        write: Callable[[str, bytes], None],
        on_frame: Callable[[], None] = lambda: None,
    ) -> bytes:
        stem, names, hashes = source.stem, list[str](), {}

        def keep(name: str, content: bytes) -> None:
            write(name, content)
            names.append(name)

        hooks = Hooks(lambda picture, jpeg: keep(picture_name(stem, picture), jpeg), on_frame)
        analysed = self.analyser.analyse(source, entry["plan"], hooks)
        for kind, mask in analysed.masks.items():
            keep(mask_name(stem, kind), tiff := mask.tiff(source.pixel_size))
            hashes[kind] = content_hash(tiff)
        # Last, since the record vouches for the other files.
        record = analysed.record | {"key": entry["key"], "masks": hashes, "files": names}
        write(record_name(stem), to_json(record, inf_nan_mode="null"))
        if not self.run:
            return NOT_TABULATED
        return tabulate(self.analyser.tabulator(self.run), entry, record)

    def elsewhere(self, source: Source, entry: Entry) -> tuple[bytes, dict[str, bytes]]:
        """A cluster's worker does not share the folder, so the files come back."""
        files: dict[str, bytes] = {}
        return self.here(source, entry, files.__setitem__), files
