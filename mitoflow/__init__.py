"""From microscope images of dividing cells to numbers a biologist can publish."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mitoflow.api import count, load_model, predict

__version__ = "0.5.0"
__all__ = ["count", "load_model", "predict"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line starts at once.
    if name in __all__:
        return getattr(import_module("mitoflow.api"), name)
    raise AttributeError(f"module 'mitoflow' has no attribute {name!r}")
