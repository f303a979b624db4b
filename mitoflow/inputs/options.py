"""What a user can say about the inputs of a prediction."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator

from mitoflow.settings import Settings

if TYPE_CHECKING:  # it brings the readers, which most commands do without
    from mitoflow.inputs.selection import Selection


class PredictOptions(Settings):
    control: str | list[str] | None = None
    plate_map: Path | None = None
    dna: str | int | None = None
    cytoskeleton: str | int | None = None
    measure: tuple[str | int, ...] = ()
    channel: str | int | None = None
    planes: Literal["channels", "z", "time"] | None = None
    masks: Path | None = None
    history: tuple[Path, ...] = ()
    crops: bool = False
    tile: int | None = Field(None, ge=8, le=512, description="px; each input is a montage of cells")
    wound: bool = False
    diameter: float | None = Field(None, ge=5, le=500, description="px")
    interval: float | None = Field(None, gt=0, le=10_000, description="minutes")
    pixel_size: float | None = Field(None, gt=0, le=1000, description="µm")
    device: Literal["cpu", "cuda"] = "cpu"
    workers: int | None = Field(None, ge=1)

    @field_validator("control")
    @classmethod
    def _one_name_is_text(cls, control: str | list[str] | None) -> str | list[str] | None:
        if isinstance(control, list) and len(control) < 2:
            return next(iter(control), None)
        return control

    @field_validator("measure", "history", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return (
            () if value is None else [value] if isinstance(value, str | int | PathLike) else value
        )

    def applied_to(self, selection: "Selection") -> "Selection":
        said = {"dna", "cytoskeleton", "measure", "channel", "planes", "interval", "pixel_size"}
        return replace(selection, **self.model_dump(include=said))
