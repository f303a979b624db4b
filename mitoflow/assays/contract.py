"""What an assay supplies to the shared stages. Its modules are found by name:

    <assay>/params.py             `Params`, and `METHODS` with the default first
    <assay>/dataset.py            a `Dataset`
    <assay>/importing.py          an `Importer`
    <assay>/simulation.py         a `Simulator`, if the starter data are drawn
    <assay>/compare.py            a `Comparer`, if it has one
    <assay>/predict.py            a `Predictor`
    <assay>/<method>/prepare.py   a `Preparer`
    <assay>/<method>/train.py     a `Trainer`
    <assay>/<method>/search.py    `draw_search(trials, folder)`, if the search has figures
    <assay>/<method>/evaluate.py  an `Evaluator`
    <assay>/<method>/weights/     the model that ships, if there is one

A module that all methods share lies in the assay's folder instead. Each is imported only
when its stage runs, and a stage reruns only when what it imports changes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, Protocol, Self, TypeVar

from pydantic import Field, model_validator

from mitoflow.errors import MitoflowError
from mitoflow.inputs.options import PredictOptions
from mitoflow.settings import Settings
from mitoflow.startup import importing
from mitoflow.training.settings import FitSettings

if TYPE_CHECKING:
    import pandas as pd

    from mitoflow.datasets.manifest import Rule
    from mitoflow.imaging import Array
    from mitoflow.inference.models import Model
    from mitoflow.results.prediction import Outcome, Request
    from mitoflow.training.comparison import Outcomes
    from mitoflow.training.loop import Task

PrepareSettings = TypeVar("PrepareSettings", bound=Settings)
TrainSettings = TypeVar("TrainSettings", bound=FitSettings)
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
Share = Annotated[float, Field(ge=0, le=1)]
# For a method that `params.yaml` need not mention.
DEFAULTS: Any = Field({"prepare": {}, "tune": {}, "train": {}}, validate_default=True)


class DataSettings(Settings):
    datasets: list[Annotated[str, Field(pattern=r"^\w[\w .-]*$")]] = Field(min_length=1)
    exclude: list[str] = Field([], description="items left out, as <dataset>/<path>")
    move_to_validation: list[str] = Field([], description="training items set aside")
    validation_share: Share = 0.15  # these two apply to items with no declared split
    test_share: Share = 0.25
    smallest_class_share: Share = 0.005  # of the training objects


class Range(Settings):
    low: float
    high: float
    log: bool = False
    integer: bool = False


class TuneSettings(Settings):
    search: Literal["grid", "bayesian", "none"] = "none"
    trials: int = Field(8, ge=1, le=10_000, description="of a Bayesian search")
    parallel: int = Field(1, ge=1, description="trials at once; only 1 repeats exactly")
    workers: int = Field(1, ge=1, le=1024, description="that train each trial together")
    early_stopping: bool = True
    space: dict[str, Annotated[list[Any], Field(min_length=1)] | Range] = {}
    override: dict[str, Any] = Field({}, description="training settings that differ in trials")
    variants: list[dict[str, Any]] = Field([{}], min_length=1, description="each searched apart")


class MethodParams(Settings, Generic[PrepareSettings, TrainSettings]):
    prepare: PrepareSettings
    tune: TuneSettings
    train: TrainSettings

    @model_validator(mode="after")
    def _check_search(self) -> Self:
        """Try the ends of the space now, so that no trial fails an hour in."""
        tune, kind = self.tune, type(self.train)
        if tune.search == "none":
            return self
        if not tune.space:
            raise ValueError("tune.space is empty; to skip the search, set tune.search to none")
        if both := sorted(self.train.model_fields_set & set(tune.space)):
            raise ValueError(f"{both[0]} is set in train and searched in tune.space; keep one")
        base = self.train.model_dump()
        try:
            kind.parse(base | tune.override, "tune.override.")
            for variant in tune.variants:
                kind.parse(base | variant, "tune.variants.")
            for name, values in tune.space.items():
                if isinstance(values, Range):
                    if tune.search == "grid":
                        raise ValueError(f"tune.space.{name}: a grid needs a list of values")
                    if values.low >= values.high or (values.log and values.low <= 0):
                        raise ValueError(
                            f"tune.space.{name}: low must be under high, and over 0 if log"
                        )
                    values = [values.low, values.high]
                for value in values:
                    kind.parse(base | {name: value}, "tune.space.")
        except MitoflowError as error:
            raise ValueError(error) from None
        return self


class BatchSettings(PredictOptions):
    """What the last stage is run on. Paths start at `data/batches/<assay>`, which DVC watches."""

    input: str = "."


class ImportOptions(PredictOptions):
    everything: bool = False  # from a results folder, calls that nobody changed too
    class_column: str = "class"


class Simulator(Protocol):
    BATCH: dict[str, Any]  # the `BatchSettings` that suit its batch

    def simulate(self, settings: Any, dataset: Path, batch: Path) -> None:
        """Draw a labelled dataset, as an importer would leave it, and a screen to predict on."""


class Dataset(Protocol):
    def scan(self, folder: Path, settings: Any) -> list[dict[str, Any]]:
        """A row for each item in a dataset's folder; see `datasets.manifest`."""

    def rules(self, settings: Any) -> "list[Rule]": ...


class Importer(Protocol):
    def import_labels(self, source: Path, folder: Path, options: "ImportOptions") -> list[str]:
        """Copy a lab's labelled files into a dataset's folder; return what to tell the user."""


class Preparer(Protocol):
    def prepare(self, manifest: "pd.DataFrame", settings: Any, out: Path) -> None:
        """A row's paths start at its `root`."""


class Trainer(Protocol):
    """May also have `score(patches, settings)`, for a search that needs no training.

    It may have `too_large(patches, settings)`, to pass a trial over.
    A method without a network has `score`, and `estimate` in place of `task`.
    """

    def estimate(self, patches: Path, settings: Any, folder: Path) -> dict[str, Any]:
        """Fit, write the model's files, and return its description, with `validation`."""

    def task(self, patches: Path, settings: Any, start: "Model | None") -> "Task": ...


class Evaluator(Protocol):
    HEADLINE: tuple[str, ...]  # the endings of the metrics that `mitoflow models` shows

    def outcomes(
        self, model: "Model", manifest: "pd.DataFrame", params: Any, labeller: "Model"
    ) -> "Outcomes":
        """Calls beside labels, for `promote`. A label that a model defines is `labeller`'s."""

    def evaluate(
        self, model: "Model", manifest: "pd.DataFrame", params: Any, out: Path
    ) -> dict[str, Any]:
        """Score on the test items, writing figures and `counts.csv`; return the metrics."""


class Comparer(Protocol):
    def compare(
        self, manifest: "pd.DataFrame", params: Any, out: Path, spread: Spread
    ) -> dict[str, Any]:
        """Write figures and return results. `spread` is `map`, over all cores or a cluster."""


class Predictor(Protocol):
    COLUMNS: dict[str, str]  # of `predict_array`'s table, with their MLflow types
    OPTIONS: set[str]  # those of `PredictOptions` that it uses, beyond what every assay does

    def predict_array(self, model: "Model", image: "Array") -> "pd.DataFrame": ...

    def predict(self, request: "Request", model: "Model") -> "Outcome":
        """Fill a results folder."""


@dataclass(frozen=True)
class Method:
    """One method of one assay: the key of stages, parameters, artifacts and registered models."""

    assay: str
    name: str

    @classmethod
    def named(cls, assay: str, name: str | None = None) -> "Method":
        if assay not in assay_names():
            raise MitoflowError(
                f"no assay is called {assay!r}; there is {', '.join(assay_names())}"
            )
        methods = assay_module(assay, "params").METHODS
        if name and name not in methods:
            raise MitoflowError(f"{assay} has no method {name!r}; it has {', '.join(methods)}")
        return cls(assay, name or methods[0])

    @classmethod
    def every(cls) -> "list[Method]":
        return [cls(a, name) for a in assay_names() for name in assay_module(a, "params").METHODS]

    @classmethod
    def registered_as(cls, name: str) -> "Method":
        assay, _, method = name.partition("-")
        return cls.named(assay, method)

    @property
    def registry_name(self) -> str:
        return self.assay if self == Method.named(self.assay) else f"{self.assay}-{self.name}"

    @property
    def shipped(self) -> Path:
        return Path(__file__).parent / self.assay / self.name / "weights"

    def module(self, name: str) -> Any:
        with importing():
            return import_module(self.module_name(name))

    def has(self, name: str) -> bool:
        return find_spec(self.module_name(name)) is not None

    def module_name(self, name: str) -> str:
        own = (Path(__file__).parent / self.assay / self.name / f"{name}.py").is_file()
        return f"{__package__}.{self.assay}.{f'{self.name}.' * own}{name}"


def assay_names() -> list[str]:
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/params.py"))


def assay_module(assay: str, name: str) -> Any:
    with importing():
        return import_module(f"mitoflow.assays.{assay}.{name}")
