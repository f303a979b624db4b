"""What an assay supplies to the shared stages: the `ASSAY` of its `declaration.py`.

Its parts are modules, which mypy holds to the protocols here. Each is imported only when its
stage runs, and a stage reruns only when what it imports changes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from mitoflow.assays.params import AssayParams, ImportOptions
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model, open_model
from mitoflow.startup import importing

if TYPE_CHECKING:
    import pandas as pd

    from mitoflow.datasets.manifest import Rule
    from mitoflow.results.analysis import Analyser
    from mitoflow.training.comparison import Outcomes
    from mitoflow.training.loop import Task

ASSAYS = Path(__file__).parent
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
Params = TypeVar("Params", bound=AssayParams, contravariant=True)
Data = TypeVar("Data", contravariant=True)
Simulation = TypeVar("Simulation", contravariant=True)
Prepare = TypeVar("Prepare", contravariant=True)
Train = TypeVar("Train", contravariant=True)


class Simulator(Protocol[Simulation]):
    BATCH: dict[str, Any]  # the `BatchSettings` that suit its batch

    def simulate(self, settings: Simulation, dataset: Path, batch: Path) -> None:
        """Draw a labelled dataset, as an importer would leave it, and a screen to predict on."""


class Dataset(Protocol[Data]):
    def scan(self, folder: Path, settings: Data) -> list[dict[str, Any]]:
        """A row for each item in a dataset's folder; see `datasets.manifest`."""

    def rules(self, settings: Data) -> "list[Rule]": ...


class Importer(Protocol):
    def import_labels(self, source: Path, folder: Path, options: ImportOptions) -> list[str]:
        """Copy a lab's labelled files into a dataset's folder; return what to tell the user."""


class Comparer(Protocol[Params]):
    def compare(
        self, manifest: "pd.DataFrame", params: Params, out: Path, spread: Spread
    ) -> dict[str, Any]:
        """Write figures and return results. `spread` is `map`, over all cores or a cluster."""


class Prediction(Protocol):
    @property
    def Predictor(self) -> "type[Analyser[Any]]": ...


class Preparer(Protocol[Prepare]):
    def prepare(self, manifest: "pd.DataFrame", settings: Prepare, out: Path) -> None:
        """A row's paths start at its `root`."""


class Network(Protocol[Train]):
    @property
    def task(self) -> "Callable[[Path, Train, Model | None], Task]":
        """From the patches, the settings, and any model to start from."""


class Estimator(Protocol[Train]):
    def estimate(self, patches: Path, settings: Train, folder: Path) -> dict[str, Any]:
        """Fit, write the model's files, and return its description, with `validation`."""


class Scorer(Protocol[Train]):
    def score(self, patches: Path, settings: Train) -> dict[str, float]:
        """A trial that needs no training loop."""


class SizeCheck(Protocol[Train]):
    def too_large(self, patches: Path, settings: Train) -> bool:
        """Whether to pass a trial over."""


class SearchFigures(Protocol):
    def draw_search(self, trials: Sequence[Mapping[str, Any]], folder: Path) -> None: ...


class Evaluator(Protocol[Params]):
    @property
    def HEADLINE(self) -> tuple[str, ...]:
        """The endings of the metrics that `mitoflow models` shows."""

    def outcomes(
        self, model: Model, manifest: "pd.DataFrame", params: Params, labeller: Model
    ) -> "Outcomes":
        """Calls beside labels, for `promote`. A label that a model defines is `labeller`'s."""

    def evaluate(
        self, model: Model, manifest: "pd.DataFrame", params: Params, out: Path
    ) -> dict[str, Any]:
        """Score on the test items, writing figures and `counts.csv`; return the metrics."""


@dataclass(frozen=True, kw_only=True)
class Stages(Generic[Params, Prepare, Train]):
    """Of one method, which has either a `network`, or an `estimator` and a `scorer`."""

    preparer: Preparer[Prepare]
    evaluator: Evaluator[Params]
    network: Network[Train] | None = None
    estimator: Estimator[Train] | None = None
    scorer: Scorer[Train] | None = None
    size_check: SizeCheck[Train] | None = None
    search_figures: SearchFigures | None = None
    # Patterns of files. An imported dataset that has any adds this method to the pipeline.
    taught_by: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Assay(Generic[Params, Data, Simulation]):
    params: type[Params]  # its section of `params.yaml`, with a part for each method
    methods: Mapping[str, Stages[Params, Any, Any]]  # the default first
    dataset: Dataset[Data]
    prediction: Prediction
    importer: Importer | None = None
    simulator: Simulator[Simulation] | None = None
    comparer: Comparer[Params] | None = None
    # Methods whose models run beside the chosen one, as its `companions`.
    companions: Sequence[str] = ()
    # The shipped models that its code runs whatever is promoted, as <assay>/<folder>.
    shipped_models: Sequence[str] = ()


def assay_names() -> list[str]:
    return sorted(path.parent.name for path in ASSAYS.glob("*/declaration.py"))


def declared(assay: str) -> Assay[Any, Any, Any]:
    if assay not in assay_names():
        raise MitoflowError(
            f"no assay is called {assay!r}; the assays are {', '.join(assay_names())}"
        )
    with importing():
        return import_module(f"{__package__}.{assay}.declaration").ASSAY


@dataclass(frozen=True)
class Method:
    """One method of one assay: the key of stages, parameters, artifacts and registered models."""

    assay: str
    name: str

    @classmethod
    def named(cls, assay: str, name: str | None = None) -> "Method":
        methods = list(declared(assay).methods)
        if name and name not in methods:
            raise MitoflowError(f"{assay} has no method {name!r}; it has {', '.join(methods)}")
        return cls(assay, name or methods[0])

    @classmethod
    def every(cls) -> "list[Method]":
        return [cls(assay, name) for assay in assay_names() for name in declared(assay).methods]

    @classmethod
    def registered_as(cls, name: str) -> "Method":
        assay, _, method = name.partition("-")
        return cls.named(assay, method)

    @property
    def registry_name(self) -> str:
        return self.assay if self == Method.named(self.assay) else f"{self.assay}-{self.name}"

    @property
    def stages(self) -> Stages[Any, Any, Any]:
        return declared(self.assay).methods[self.name]

    @property
    def shipped(self) -> Path:
        return ASSAYS / self.assay / self.name / "weights"

    def shipped_model(self) -> Model | None:
        origin = f"the shipped weights of {self.registry_name}"
        return open_model(self.shipped, origin) if self.shipped.is_dir() else None

    def task(self, patches: Path, settings: Any, start: Model | None) -> "Task":
        assert self.stages.network
        return self.stages.network.task(patches, settings, start)

    def estimate(self, patches: Path, settings: Any, folder: Path) -> dict[str, Any]:
        assert self.stages.estimator
        return self.stages.estimator.estimate(patches, settings, folder)
