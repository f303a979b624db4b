"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Assay = Annotated[
    str, Argument(metavar="ASSAY", help="An assay, such as micronuclei or divisions.")
]
MethodName = Annotated[
    str | None,
    Option("--method", metavar="NAME", help="The method, if not the assay's default."),
]
Reference = Annotated[
    str | None,
    Option(
        "--model",
        metavar="REF",
        help=(
            "production, candidate, shipped, a version or a folder. The default is the "
            "workspace's production model if there is one, or else the shipped model."
        ),
    ),
]
Control = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="The control condition. Repeatable."),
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
    Option(help="What the planes of a TIFF stack are, if its metadata do not say."),
]
Channel = Annotated[
    str | None,
    Option(
        metavar="CH",
        help=(
            "The channel to read, named as for --dna. For cell_cycle, separate several with commas."
        ),
    ),
]
Diameter = Annotated[
    float | None,
    Option(
        metavar="PX",
        help="The diameter of a typical nucleus or rounded cell. Estimated by default.",
    ),
]
Interval = Annotated[float | None, Option(metavar="MIN", help="Minutes between frames.")]
PixelSize = Annotated[float | None, Option(metavar="UM", help="Pixel size in µm.")]
Tile = Annotated[
    int | None,
    Option(metavar="PX", help="Each image is a montage of single-cell tiles of this width."),
]
Device = Annotated[Literal["cpu", "cuda"], Option(help="Run the model on the CPU or on a GPU.")]
Workers = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use; all by default.")]
RayAddress = Annotated[str | None, Option(metavar="HOST:PORT", help="Run on this Ray cluster.")]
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
    Option(metavar="PATH", help="Historical controls: a results folder or a table. Repeatable."),
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a scoring criterion. Repeatable."),
]


def named_values(changes: list[str] | None) -> dict[str, str]:
    return dict(change.partition("=")[::2] for change in changes or [])


def examples(*commands: str) -> str:
    """An epilog; the backspace keeps its lines from being rewrapped."""
    return "\b\nExamples:\n" + "\n".join(f"  mitoflow {command}" for command in commands)
