"""The criteria by which nuclei are classed and fields are left out."""

from pydantic import Field

from mitoflow.statistics.limits import Limits


class CountSettings(Limits):
    RETIRED = (
        *("condensed_brightness", "condensed_variation", "condensed_compaction"),
        *("irregular_solidity", "irregular_notch"),
    )

    smallest_micronucleus: float = Field(
        1 / 16, ge=0, le=1, description="in its parent's diameters"
    )
    largest_micronucleus: float = Field(1 / 3, gt=0, le=1, description="in its parent's diameters")
    faintest_micronucleus: float = Field(0.2, ge=0, description="against its parent")
    brightest_micronucleus: float = Field(1.5, gt=0, description="against its parent")
    farthest_micronucleus: float = Field(1.0, ge=0, le=3, description="gap, in typical diameters")
    least_confidence: float | None = Field(None, ge=0, le=1, description="null is the model's own")
    least_diameter: float = Field(15, ge=0, description="px, for micronuclei to show")
    least_cytoskeleton: float = Field(0.1, ge=0, le=1, description="share of a nucleus covered")
    least_sharpness: float = Field(0.3, ge=0, le=1)
    least_relative_sharpness: float = Field(0.65, ge=0, le=1, description="against its acquisition")
    most_saturated: float = Field(0.25, gt=0, le=1, description="share of the nuclei's pixels")
    # By how much a condition may differ from its control, before comparisons are withheld.
    blur_difference: float = Field(0.6, gt=0, description="px², where a nucleus is 30 px across")
    noise_difference: float = Field(0.045, gt=0, description="added, in a nucleus's brightness")
    contact_difference: float = Field(0.025, gt=0, description="of the outline that is touched")
