"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Assay = Annotated[str, Argument(metavar="ASSAY", help="The assay: micronuclei.")]
MethodName = Annotated[
    str | None, Option("--method", metavar="NAME", help="segment (the default) or clsa.")
]
Reference = Annotated[
    str | None,
    Option(
        "--model",
        metavar="REF",
        help="production, candidate, shipped, a version or a folder. "
        "By default the workspace's production model, or else the shipped one.",
    ),
]
Control = Annotated[
    str | None, Option(metavar="NAME", help="The condition that the others are compared with.")
]
PlateMap = Annotated[
    Path | None, Option(metavar="FILE", help="The condition of each well, as a grid or a list.")
]
Dna = Annotated[
    str | None,
    Option(
        metavar="CH",
        help="The DNA channel: a name, a number from 1, a colour, or a file-name pattern.",
    ),
]
Planes = Annotated[
    Literal["channels", "z", "time"] | None,
    Option(help="What the planes are, in a TIFF that does not say."),
]


def examples(*commands: str) -> str:
    """An epilog; the backspace keeps its lines from being rewrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  mitoflow {command}" for command in commands)
