"""A hash of the code that a stage imports, which DVC cannot see for itself."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from mitoflow.assays.contract import Method
from mitoflow.inference.models import DESCRIPTION
from mitoflow.storage import value_hash

PACKAGE = Path(__file__).parent.parent
FOUND_BY_NAME = {"mitoflow.imaging.formats"}  # packages that import their modules on demand
SHIPPED_MODELS = {  # by the module that runs each
    "assays/nucleus_model.py": "assays/micronuclei/segment/weights",
    "assays/morphology/outliner/finding.py": "assays/morphology/outliner/weights",
}


def stage_code(stage: str, owner: Method | str) -> str:
    """`owner` is the assay for `simulate` and `validate`, and the method for the other stages."""
    assay = f"mitoflow.assays.{owner if isinstance(owner, str) else owner.assay}"
    of_the_assay = {"simulate": ["simulation"], "validate": ["dataset"], "batch": ["predict"]}
    of_the_method = {
        "tune": ["train", "search"],
        "evaluate": ["evaluate", "detector"],
        "batch": ["detector"],
    }
    entries = [f"{assay}.{name}" for name in of_the_assay.get(stage, [])]
    if isinstance(owner, Method):
        entries += map(owner.module_name, of_the_method.get(stage, [stage]))
    files = imported_files([f"mitoflow.mlops.stages.{stage}", *entries])
    # A model's description holds the hashes of its files.
    files |= {
        PACKAGE / one / DESCRIPTION
        for user, one in SHIPPED_MODELS.items()
        if PACKAGE / user in files
    }
    if stage == "batch":
        files |= {*PACKAGE.glob("reports/templates/*"), *_folder(assay).rglob("*.html")}
    return value_hash({path.relative_to(PACKAGE).as_posix(): _text_hash(path) for path in files})


def imported_files(modules: Iterable[str]) -> set[Path]:
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        path = _file(module)
        # The top package holds only the version, and a new version alone is no reason to retrain.
        if module == "mitoflow" or not path or path in found:
            continue
        found.add(path)
        waiting += [module.rpartition(".")[0], *_imports(path)]
        if module in FOUND_BY_NAME:
            waiting += [f"{module}.{sibling.stem}" for sibling in path.parent.glob("[!_]*.py")]
    return found


def _folder(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:])


@cache
def _file(module: str) -> Path | None:
    base = _folder(module)
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _text_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


@cache
def _imports(path: Path) -> list[str]:
    names = _imported_names(ast.parse(path.read_bytes()))
    return [name for name in names if name.startswith("mitoflow.")]


def _imported_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imported_names(child)
