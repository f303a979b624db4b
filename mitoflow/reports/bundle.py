"""The page's modules, as an import map, and its styles: one file holds them without a build."""

import base64
import posixpath
import re
from functools import cache
from pathlib import Path

from markupsafe import Markup

STYLES = ("style", "views", "deciding", "print")
SCRIPTS = Path(__file__).parent / "scripts"
_RELATIVE_IMPORT = re.compile(r'(?<=from ")\.[^"]+(?=";)')


@cache
def import_map() -> dict[str, dict[str, str]]:
    names = sorted(path.relative_to(SCRIPTS).as_posix() for path in SCRIPTS.rglob("*.js"))
    return {"imports": {f"mitoflow/{name}": _as_address(name) for name in names}}


@cache
def styles() -> Markup:
    folder = Path(__file__).parent / "templates"
    return Markup("".join((folder / f"{name}.css").read_text("utf-8") for name in STYLES))


def _as_address(name: str) -> str:
    """A module at a data: address has no folder, so its imports go by the map's names."""
    folder = posixpath.dirname(f"mitoflow/{name}")
    source = _RELATIVE_IMPORT.sub(
        lambda path: posixpath.normpath(f"{folder}/{path[0]}"), (SCRIPTS / name).read_text("utf-8")
    )
    named = f"{source}//# sourceURL={name}\n"
    return f"data:text/javascript;base64,{base64.b64encode(named.encode()).decode()}"
