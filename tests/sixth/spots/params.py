from mitoflow.assays.params import AssayParams, MethodParams
from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings


class LineSettings(LoopSettings):
    log: str | None = None  # a file that gets a line for each step
    seconds: float = 0  # that each step lasts


class Params(AssayParams):
    line: MethodParams[Settings, LineSettings]
