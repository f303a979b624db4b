"""Naming an assay's modules without importing them, so that no stage loads another's libraries."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from mitoflow.startup import importing


@dataclass(frozen=True)
class LazyModule:
    """Its submodules are lazy too. It is imported when anything else in it is asked for."""

    module_name: str

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "module_name":
            raise AttributeError(name)
        path = Path(__file__).parents[2].joinpath(*self.module_name.split("."))
        if path.is_dir() and name in {entry.stem for entry in path.iterdir()}:
            return LazyModule(f"{self.module_name}.{name}")
        with importing():
            return getattr(import_module(self.module_name), name)
