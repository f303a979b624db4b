"""What every assay's section of `params.yaml` has."""

from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import Field, model_validator

from mitoflow.errors import MitoflowError
from mitoflow.inputs.options import PredictOptions
from mitoflow.settings import Settings
from mitoflow.training.settings import FitSettings

PrepareSettings = TypeVar("PrepareSettings", bound=Settings)
TrainSettings = TypeVar("TrainSettings", bound=FitSettings)
Share = Annotated[float, Field(ge=0, le=1)]
# For a method that `params.yaml` need not mention.
DEFAULTS: Any = Field({"prepare": {}, "tune": {}, "train": {}}, validate_default=True)


class DataSettings(Settings):
    datasets: list[Annotated[str, Field(pattern=r"^\w[\w .-]*$")]] = Field(min_length=1)
    exclude: list[str] = Field([], description="items to exclude, as <dataset>/<path>")
    move_to_validation: list[str] = Field([], description="training items to validate on")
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
    trials: int = Field(8, ge=1, le=10_000, description="trials in a Bayesian search")
    parallel: int = Field(1, ge=1, description="trials at once; only 1 is reproducible")
    workers: int = Field(1, ge=1, le=1024, description="processes per trial")
    early_stopping: bool = True
    space: dict[str, Annotated[list[Any], Field(min_length=1)] | Range] = {}
    override: dict[str, Any] = Field({}, description="training settings that differ in trials")
    variants: list[dict[str, Any]] = Field([{}], min_length=1, description="searched separately")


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
            kind.parse(base | tune.override, "tune.override.", [])
            for variant in tune.variants:
                kind.parse(base | variant, "tune.variants.", [])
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
                    kind.parse(base | {name: value}, "tune.space.", [])
        except MitoflowError as error:
            raise ValueError(error) from None
        return self


class BatchSettings(PredictOptions):
    """What the last stage is run on. Paths start at `data/batches/<assay>`, which DVC watches."""

    input: str = "."


class ImportOptions(PredictOptions):
    everything: bool = False  # from a results folder, calls that nobody changed too
    class_column: str = "class"
    beside_others: bool = False  # the workspace has other real data to validate and test on


class AssayParams(Settings):
    """An assay narrows these, and adds a `MethodParams` under the name of each method."""

    data: DataSettings
    simulation: Settings = Field(default_factory=Settings)
    scoring: Settings
    batch: BatchSettings

    @classmethod
    def criteria(cls) -> type[Settings]:
        kind = cls.model_fields["scoring"].annotation
        assert isinstance(kind, type) and issubclass(kind, Settings)
        return kind

    def method(self, name: str) -> MethodParams[Settings, FitSettings]:
        return getattr(self, name)
