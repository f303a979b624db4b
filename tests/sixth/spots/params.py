from mitoflow.assays.contract import BatchSettings, DataSettings, MethodParams
from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings

METHODS = ("line",)


class Nothing(Settings):
    pass


class LineSettings(LoopSettings):
    log: str | None = None  # a file that gets a line for each step
    seconds: float = 0  # that each step lasts


class Params(Settings):
    data: DataSettings
    simulation: Nothing = Nothing()
    line: MethodParams[Nothing, LineSettings]
    scoring: Nothing
    batch: BatchSettings
