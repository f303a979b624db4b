"""Hashes, and files that are either whole or absent."""

import errno
import hashlib
import json
import re
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

from mitoflow.errors import MitoflowError


def file_hash(path: Path) -> str:
    """Some images are folders."""
    if path.is_dir():
        return folder_hash(path)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def content_hash(content: bytes) -> str:
    """The `file_hash` of a file that holds it."""
    return hashlib.sha256(content).hexdigest()


def value_hash(*values: Any) -> str:
    return content_hash(json.dumps(values, sort_keys=True, default=str).encode())


def folder_hash(folder: Path) -> str:
    files = (path for path in folder.rglob("*") if path.is_file())
    return value_hash({path.relative_to(folder).as_posix(): file_hash(path) for path in files})


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except BaseException as error:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            # It would name no file, or the scratch one.
            raise OSError(error.errno, "the disk is full", str(path)) from None
        raise


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Remove `folder`, and yield an empty one that takes its name only if the block finishes."""
    scratch = fresh_folder(folder.with_name(f".{folder.name}.partial"))
    try:
        if folder.exists():
            shutil.rmtree(folder.rename(scratch / "earlier"))
        yield scratch
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def read_files(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_bytes(folder / name, content)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, value: Any, indent: int | None = 2, allow_nan: bool = False) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as stream:
        if indent:  # piece by piece: joined, the pieces take ten times the file's size
            json.dump(value, stream, indent=indent, allow_nan=allow_nan)
        else:
            stream.write(json.dumps(value, allow_nan=allow_nan))
        stream.write("\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise MitoflowError(f"{path} is damaged: {error}") from None


def write_arrays(path: Path, **arrays: Any) -> None:
    """An .npz file with the same bytes each time, so that DVC sees no false change."""
    import numpy as np

    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)


def read_arrays(path: Path | IO[bytes]) -> dict[str, Any]:
    import numpy as np

    with np.load(path) as stored:
        return dict(stored)


class StoredArrays:
    """The base of a dataclass of arrays and single numbers that is kept in an .npz file."""

    def write(self, path: Path) -> None:
        write_arrays(path, **vars(self))

    @classmethod
    def read(cls, path: Path | IO[bytes]) -> Self:
        stored = read_arrays(path).items()
        return cls(**{name: array if array.ndim else array.item() for name, array in stored})


def check_format(stored: dict[str, Any], known: int, path: Path) -> None:
    if stored.get("format") != known:
        raise MitoflowError(
            f"{path} is in format {stored.get('format')}, and this mitoflow reads format {known}; "
            "upgrade mitoflow"
        )


def fresh_folder(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def safe_name(text: str) -> str:
    """`text` as one file name that is legal on every system, and not hidden."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$', "_", text)
    name = name.encode(errors="replace")[:180].decode(errors="ignore")
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    return f"_{name}" if reserved or not name else name
