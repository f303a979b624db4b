"""The criteria by which nuclei are classed and fields are left out."""

from typing import Any

from pydantic import Field, model_validator

from mitoflow.statistics.limits import Limits

THRESHOLDS = ("marker_threshold", "micronucleus_marker_threshold")


class CountSettings(Limits):
    RETIRED = (
        *("condensed_brightness", "condensed_variation", "condensed_compaction"),
        *("irregular_solidity", "irregular_notch"),
    )
    OF_TABLES = (
        *("least_sharpness", "least_relative_sharpness", "most_saturated"),
        *("blur_difference", "noise_difference", "contact_difference"),
        *("most_loss", "fewest_nuclei", "fewest_doublings", "top_concentration_justified"),
        *THRESHOLDS,
    )

    smallest_micronucleus: float = Field(
        1 / 16, ge=0, le=1, description="diameter, relative to the parent nucleus"
    )
    largest_micronucleus: float = Field(
        1 / 3, gt=0, le=1, description="diameter, relative to the parent nucleus"
    )
    faintest_micronucleus: float = Field(0.2, ge=0, description="intensity, relative to the parent")
    brightest_micronucleus: float = Field(
        1.5, gt=0, description="intensity, relative to the parent"
    )
    farthest_micronucleus: float = Field(1.0, ge=0, le=3, description="gap, in typical diameters")
    least_confidence: float | None = Field(
        None, ge=0, le=1, description="null uses the model's threshold"
    )
    least_diameter: float = Field(
        15, ge=0, description="px; smaller nuclei are not scored for micronuclei"
    )
    least_cytoskeleton: float = Field(0.1, ge=0, le=1, description="fraction of a nucleus covered")
    least_sharpness: float = Field(0.3, ge=0, le=1)
    least_relative_sharpness: float = Field(
        0.65, ge=0, le=1, description="relative to the acquisition's median"
    )
    most_saturated: float = Field(0.25, gt=0, le=1, description="fraction of nuclear pixels")
    # By how much a condition may differ from its control, before comparisons are withheld.
    blur_difference: float = Field(0.6, gt=0, description="px², where a nucleus is 30 px across")
    noise_difference: float = Field(
        0.045, gt=0, description="added noise, relative to nuclear intensity"
    )
    contact_difference: float = Field(
        0.025, gt=0, description="fraction of the outline touching another nucleus"
    )
    # Mean intensities above background, by the marker's name or `all`. Otherwise the controls'.
    marker_threshold: dict[str, float] = {}
    micronucleus_marker_threshold: dict[str, float] = {}
    # Of the micronucleus test.
    fewest_doublings: float = Field(1.0, ge=0, description="of the vehicle control")
    top_concentration_justified: bool = Field(
        False, description="for example, by limited solubility"
    )

    @model_validator(mode="before")
    @classmethod
    def _by_marker(cls, values: Any) -> Any:
        """`marker_threshold=50` is for all markers, and `marker_threshold.PH3=50` for one."""
        if not isinstance(values, dict):
            return values
        gathered = {k: v for k, v in values.items() if str(k).partition(".")[0] not in THRESHOLDS}
        for key in (key for key in values if key not in gathered):
            name, _, marker = key.partition(".")
            given = values[key] if isinstance(values[key], dict) else {marker or "all": values[key]}
            automatic = {marker for marker, value in given.items() if value in (None, "auto")}
            merged = gathered.get(name, {}) | given
            gathered[name] = {k: v for k, v in merged.items() if k not in automatic}
        return gathered

    def given_threshold(self, marker: str, objects: str) -> float | None:
        """That of nuclei holds for micronuclei too, unless they have their own."""
        specific = [self.micronucleus_marker_threshold] if objects == "micronuclei" else []
        given = (
            by.get(name) for by in (*specific, self.marker_threshold) for name in (marker, "all")
        )
        return next((value for value in given if value is not None), None)
