from mitoflow.assays.params import AssayParams, MethodParams
from mitoflow.settings import Settings
from mitoflow.training.settings import LoopSettings


class LineSettings(LoopSettings):
    log: str | None = None  # a file that gets a line for each step
    hang_after: int | None = None  # steps in the log; the process then waits to be killed


class Params(AssayParams):
    line: MethodParams[Settings, LineSettings]
