"""Importing large libraries quickly."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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
def importing(without: str = "") -> Iterator[None]:
    """Imports make no garbage, and looking for it takes up to a third of their time.

    The module `without` seems not to be installed meanwhile, for a library that only tries it.
    """
    with no_collection(), ExitStack() as afterwards:
        modules = len(sys.modules)
        if without and without not in sys.modules:
            sys.modules[without] = None  # type: ignore[assignment]
            afterwards.callback(sys.modules.pop, without)
        yield
        if own_process and len(sys.modules) > modules + 1:
            gc.freeze()  # or the next collections would search all of it after all
