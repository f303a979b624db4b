"""What validation demands of labelled fields, and how they are cut."""

from pydantic import Field

from mitoflow.assays.params import DataSettings, Share
from mitoflow.settings import Settings


class FieldChecks(DataSettings):
    smallest_side: int = Field(64, ge=16)
    most_saturated: Share = 0.05  # of a field's pixels
    least_contrast: float = Field(
        1.0, ge=0, description="of labelled nuclei, in standard deviations of the noise"
    )
    box_classes: list[str] = ["normal", "nucleus", "0"]  # the names that mean a normal nucleus


class PatchSettings(Settings):
    side: int = Field(1200, ge=256, le=8192, description="larger fields are tiled to this, in px")
