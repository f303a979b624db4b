"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Assay = Annotated[
    str, Argument(metavar="ASSAY", help="An assay, such as micronuclei or divisions.")
]
MethodName = Annotated[
    str | None,
    Option("--method", metavar="NAME", help="One of the assay's methods, if not its default."),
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
    list[str] | None,
    Option(metavar="NAME", help="The condition that the others are compared with; repeatable."),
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
Channel = Annotated[
    str | None,
    Option(
        metavar="CH",
        help="The channel to read, named as for --dna; for cell_cycle, several with commas.",
    ),
]
Diameter = Annotated[
    float | None,
    Option(metavar="PX", help="Of a typical nucleus, or rounded cell; found if not given."),
]
Interval = Annotated[float | None, Option(metavar="MIN", help="Minutes between frames.")]
PixelSize = Annotated[float | None, Option(metavar="UM", help="Microns across a pixel.")]
Tile = Annotated[
    int | None, Option(metavar="PX", help="Each image is a montage of cells this wide.")
]
Device = Annotated[Literal["cpu", "cuda"], Option(help="Where the network runs.")]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use; all by default.")]
RayAddress = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Spread the work over this Ray cluster.")
]
Measured = Annotated[
    list[str] | None,
    Option(
        "--measure",
        metavar="CH",
        help="Measure this channel in each nucleus and micronucleus; NAME=CH names it. Repeatable.",
    ),
]
History = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="Earlier controls: results folders, or a table. Repeatable."),
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a scoring criterion.")
]


def named_values(changes: list[str] | None) -> dict[str, str]:
    return dict(change.partition("=")[::2] for change in changes or [])


def examples(*commands: str) -> str:
    """An epilog; the backspace keeps its lines from being rewrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  mitoflow {command}" for command in commands)
