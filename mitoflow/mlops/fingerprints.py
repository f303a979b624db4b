"""A hash of the code that a stage imports, which DVC cannot see for itself."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from mitoflow.assays.contract import ASSAYS, Method, declared
from mitoflow.assays.lazy import LazyModule
from mitoflow.inference.models import DESCRIPTION
from mitoflow.storage import value_hash

PACKAGE = Path(__file__).parent.parent
FOUND_BY_NAME = {"mitoflow.imaging.formats"}  # packages that import their modules on demand


def stage_code(stage: str, owner: Method | str) -> str:
    """`owner` is the assay for `simulate` and `validate`, and the method for the other stages."""
    name = owner if isinstance(owner, str) else owner.assay
    assay = declared(name)
    parts: dict[str, list[object]] = {
        "simulate": [assay.simulator],
        "validate": [assay.dataset],
        "batch": [assay.prediction],
    }
    if isinstance(owner, Method):
        stages = owner.stages
        parts |= {"prepare": [stages.preparer], "evaluate": [stages.evaluator]}
        parts["train"] = [stages.network, stages.estimator]
        parts["tune"] = [*parts["train"], stages.scorer, stages.size_check, stages.search_figures]
    modules = [part.module_name for part in parts.get(stage, []) if isinstance(part, LazyModule)]
    files = imported_files([f"mitoflow.mlops.stages.{stage}", *modules])
    if stage not in ("simulate", "register"):  # a model's description holds its files' hashes
        files |= {ASSAYS / model / "weights" / DESCRIPTION for model in assay.shipped_models}
    if stage == "batch":
        files |= {*PACKAGE.glob("reports/templates/*"), *(ASSAYS / name).rglob("*.html")}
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
