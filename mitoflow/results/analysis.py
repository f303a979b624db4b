"""What an assay supplies to the engine: sources to records, and records to tables."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Evidence
from mitoflow.results.records import Record, Row
from mitoflow.settings import Settings
from mitoflow.statistics.design import Control
from mitoflow.statistics.experiment import Experiment
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Summary, summarise

if TYPE_CHECKING:
    from mitoflow.inputs.discovery import Discovery, Input, Masks

Scoring = TypeVar("Scoring", bound=Settings)
Plan = dict[str, Any]  # JSON: what the rest of the run decides for a source, such as its diameter
Run = dict[str, Any]  # as in `run.json`
Entry = dict[str, Any]  # one of a run's `fields`
Tables = Mapping[str, Iterable[Row]]
Audited = Mapping[str, tuple[Sequence[str], Sequence[str]]]
REJECTED = "rejected"  # the call of an object that a person threw out
MISSED = "missed"  # the `original_class` of one that a person added
USUAL_DOUBT = 0.1
EVERY_ASSAY = {"control", "plate_map", "planes", "device", "workers"}


@dataclass(frozen=True)
class Hooks:
    # Keeps a JPEG under a name. Without it no page will be made, and nothing need be drawn.
    keep_picture: Callable[[str, bytes], None] | None = None
    on_frame: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Analysed:
    """A record's `view`, from `reports.views.keep_view`, lets the page show its objects."""

    record: Record
    masks: Mapping[str, Runs] = field(default_factory=dict)


class Tabulator(ABC):
    """Turns the records of a run, one at a time, into rows. It sees no image and no model."""

    objects: ClassVar[str]  # the table of a record whose rows a person can decide on
    noun: ClassVar[str]  # one of them, and the column that numbers them
    call: ClassVar[str] = "class"  # the column that a decision changes
    addable: ClassVar[str] = ""  # what a person can point at, if the model has missed it
    added_to: ClassVar[Mapping[str, str]] = {}  # calls that can hold one, and what they then are
    classes: Mapping[str, str]  # the calls that there are, with their colours
    columns: Mapping[str, Sequence[str]]  # of each table that `add` gives rows for
    measures: Sequence[Measure]
    rejected: Mapping[str, str]  # the fields that a person left out
    two_passes = False  # rows depend on the whole run, as on a threshold from its controls
    # A source's rows need no other source and no design, nothing is exported, and `add` keeps
    # only `state`. The worker that analysed the source then tabulates it too.
    separable = False
    legend: Mapping[str, str] = {}  # the colour of each stage in a film strip
    ranges: Mapping[str, Mapping[str, Sequence[float]]] = {}  # feature, class: low, median, high

    def __init__(self, run: Run) -> None:
        self.run, self.metadata, self.parameters = run, run["metadata"], run["parameters"]

    @cached_property
    def experiment(self) -> Experiment:
        designs = {entry["name"]: entry["design"] for entry in self.run["fields"]}
        return Experiment(designs, self.run["control"])

    @property
    def designs(self) -> Mapping[str, Row]:
        """By field, with its arm, its control and its dose as a number."""
        return self.experiment.rows

    @abstractmethod
    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        """A source's figures for `fields.csv`, and its rows. `objects` are as reviewed."""

    def state(self) -> Any:
        """If `separable`: what `add` has kept, as JSON."""
        return None

    def absorb(self, state: Any) -> None:
        """Take on the `state` of a tabulator that was given other sources."""
        return

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        """What the page shows of each object. Asked after `add`, and only if a page is made."""
        return Evidence()

    def export(self, entry: Entry, record: Record, out: Path) -> None:
        """Write a source's files for other programs below `out`. Asked after `add`."""
        return

    def calls(self) -> Sequence[str]:
        """Those that a person can give an object."""
        return list(self.classes)

    def decide(self, row: Row, call: str) -> None:
        if call not in self.classes:
            raise MitoflowError(f"there is no class {call}")
        row[self.call] = call

    def add_missed(self, record: Record, objects: list[Row], place: Mapping[str, Any]) -> None:
        """Put an `addable` at the `x`, `y` and any `frame` of `place`, which names its `field`."""
        raise MitoflowError(f"no {self.noun} can be added")

    def take_masks(self, record: Record, masks: Mapping[str, Array]) -> None:
        """Bring a record into line with its masks, of which a person has edited some."""
        raise MitoflowError("give edited masks to a new run, with --masks")

    def doubts(self, record: Record, objects: list[Row]) -> Sequence[float]:
        """For each object, about how likely the model's call is to be wrong."""
        known = (row.get("probability") for row in objects)
        return [USUAL_DOUBT if probability is None else 1 - probability for probability in known]

    def audit_doubts(self, record: Record, objects: list[Row]) -> Sequence[float]:
        """As `doubts`, but of the errors that matter to the frequencies that are audited."""
        return self.doubts(record, objects)

    def audit_answers(self) -> Sequence[str]:
        """The calls among which an audit chooses. With fewer than two there is no audit."""
        return list(self.classes)

    def audited_calls(self, record: Record, objects: list[Row]) -> Sequence[str]:
        """The model's, in those terms. An object with any other is never drawn."""
        return [row["original_class"] for row in objects]

    def audited(self) -> Audited:
        """For each frequency that an audit corrects, the answers counted, and those among which."""
        return {name: ([name], self.audit_answers()) for name in self.audit_answers()}

    def learn(self, first: Self, fields: pd.DataFrame) -> None:
        """With `two_passes`: before any record is added, from one that has seen them all."""
        raise NotImplementedError

    @classmethod
    def read_history(cls, paths: Sequence[Path], run: Run) -> Any:
        """Earlier controls, as JSON for the run's `history`."""
        raise MitoflowError(f"{run['assay']} does not use --history")

    def left_out(self, fields: pd.DataFrame) -> pd.Series:
        """For each field why it does not count, or the empty text. Rejections are added later."""
        return fields["left_out"]

    def summarise(self, fields: pd.DataFrame) -> Summary:
        return summarise(fields, self.measures, self.run["control"])

    def more_tables(self, fields: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return {}

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        """The first says how much was found."""
        return []

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        """What the assay's `report.html` needs beyond what every page gets."""
        return {}


class Analyser(ABC, Generic[Scoring]):
    """Turns each source into a record. It is sent to a cluster's workers, models and all."""

    tabulator: ClassVar[type[Tabulator]]
    package: ClassVar[str]  # where its `report.html` is
    selection: ClassVar[Selection] = Selection()
    mask_kinds: ClassVar[Sequence[str]] = ()
    served_table: ClassVar[str]  # what a registered model answers with
    served_columns: ClassVar[dict[str, str]]  # with their MLflow types

    def __init__(
        self, model: Model, options: PredictOptions, scoring: Scoring, hardware: Hardware
    ) -> None:
        """For movies, `hardware.threads` frames may be worked on at once."""
        self.options, self.scoring, self.hardware = options, scoring, hardware
        self.load(model)

    @abstractmethod
    def load(self, model: Model) -> None:
        """Load it and its `companions`, through `model.kept`. A worker cannot reach its folder."""

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        """Those that have an effect here; any other is refused."""
        return EVERY_ASSAY

    @classmethod
    def options_for_array(cls, model: Model, image: Array) -> PredictOptions:
        """A registered model is given an array, and no options."""
        return PredictOptions()

    @classmethod
    def discover(
        cls, inputs: "Sequence[Input]", masks: "Masks | None", options: PredictOptions, model: Model
    ) -> "Discovery":
        from mitoflow.inputs.discovery import discover  # `report` starts sooner without it

        return discover(inputs, options.applied_to(cls.selection), masks)

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        """What the tabulator needs to know of the model and of the whole run, as JSON."""
        return {}

    def plans(self, sources: Sequence[Source], control: Control) -> Mapping[str, Plan]:
        """By name. A source is analysed again when its plan changes."""
        return {source.name: {} for source in sources}

    @abstractmethod
    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        """Raises `MitoflowError` if the source cannot be used."""
