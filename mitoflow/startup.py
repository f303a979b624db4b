"""Importing large libraries quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

own_process = False  # set by the command; the Python API runs in someone else's


@contextmanager
def no_collection() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def importing(without: str = "", deferring: str = "") -> Iterator[None]:
    """Imports make no garbage, and looking for it takes up to a third of their time.

    The modules `without` seem not to be installed meanwhile, for a library that only tries them.
    A library that imports those of `deferring` gets them only when it first uses them.
    """
    stand_ins: dict[str, Any] = dict.fromkeys(without.split())
    stand_ins |= {name: _Deferred(name) for name in deferring.split()}
    with no_collection(), ExitStack() as afterwards:
        for name in stand_ins.keys() - sys.modules.keys():
            sys.modules[name] = stand_ins[name]
            afterwards.callback(_withdraw, name, stand_ins[name])
        modules = len(sys.modules)
        yield
        if own_process and len(sys.modules) > modules:
            gc.freeze()  # or the next collections would search all of it after all


class _Deferred(ModuleType):
    """importlib's `LazyLoader` would not do: an import statement already counts as a use."""

    def __getattr__(self, name: str) -> Any:
        _withdraw(self.__name__, self)
        return getattr(import_module(self.__name__), name)


def _withdraw(name: str, stand_in: ModuleType | None) -> None:
    if sys.modules.get(name) is stand_in:
        sys.modules.pop(name, None)
