"""Where a field's pixels came from, as `run.json` records it, and the way back to them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.inputs.discovery import ChannelOptions, open_file
from mitoflow.inputs.fields import Field, Source
from mitoflow.storage import file_hash


def provenance(field: Field, hashed: Callable[[Path], str]) -> dict[str, Any]:
    source = field.dna[0]
    return {
        "inputs": {str(path): hashed(path) for path in field.paths},
        "dna": [str(part.path) for part in field.dna if part.path],
        "plane": {"position": source.position, "time": source.time, "channel": source.channel},
    }


def counted_field(entry: dict[str, Any], run: dict[str, Any]) -> Field:
    """The DNA of one of a run's fields, provided that its files are as they were."""
    if not entry["dna"]:
        raise MitoflowError(f"{entry['name']} was counted from an array, and has no file")
    options = ChannelOptions(
        *(run["parameters"][name] for name in ("dna", "cytoskeleton", "planes"))
    )
    sources = []
    for path in map(Path, entry["dna"]):
        if not path.is_file() or file_hash(path) != entry["inputs"][str(path)]:
            raise MitoflowError(f"{path} has moved or changed since it was counted")
        scene = open_file(path, options)[entry["plane"]["position"]]
        sources.append(Source(path, scene, **entry["plane"]))
    return Field(entry["name"], sources, design=entry["design"], stem=entry["stem"])
