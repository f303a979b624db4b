"""The criteria by which nuclei are classed and fields are left out."""

from pydantic import Field

from mitoflow.statistics.limits import Limits


class CountSettings(Limits):
    largest_micronucleus: float = Field(1 / 3, gt=0, le=1, description="in its parent's diameters")
    brightest_micronucleus: float = Field(1.5, gt=0, description="against its parent")
    farthest_micronucleus: float = Field(1.0, ge=0, le=3, description="gap, in typical diameters")
    least_confidence: float | None = Field(None, ge=0, le=1, description="null is the model's own")
    least_diameter: float = Field(15, ge=0, description="px, for micronuclei to show")
    # These three are against the field's median nucleus.
    condensed_brightness: float = Field(1.3, gt=1)
    condensed_variation: float = Field(1.25, gt=1, description="of brightness within the nucleus")
    condensed_compaction: float = Field(2.2, gt=1, description="brightness over area")
    irregular_solidity: float = Field(0.9, ge=0, le=1)
    irregular_notch: float = Field(0.15, gt=0, description="depth, in the nucleus's diameters")
    least_cytoskeleton: float = Field(0.1, ge=0, le=1, description="share of a nucleus covered")
    least_sharpness: float = Field(0.3, ge=0, le=1)
    least_relative_sharpness: float = Field(0.65, ge=0, le=1, description="against its acquisition")
    most_saturated: float = Field(0.25, gt=0, le=1, description="share of the nuclei's pixels")
