"""The rules that give each nucleus its class and say which micronuclei are scored."""

import numpy as np

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.imaging import Array
from mitoflow.nuclei.measure import Columns

# In order of precedence.
CLASSES = ("border", "no_cytoskeleton", "condensed", "micronucleated", "irregular", "normal")
SCORED = CLASSES[3:]
ABNORMAL = ("micronucleated", "irregular")
COLOURS = {
    "micronucleated": "#ff4fa3",
    "irregular": "#ffb000",
    "condensed": "#a78bfa",
    "normal": "#2fbf71",
    "no_cytoskeleton": "#56b4e9",
    "border": "#8a9399",
}
MICRONUCLEUS_COLOURS = {True: "#ff2a2a", False: "#f5f06b"}  # scored, and not


def classify(
    nuclei: Columns, micronuclei: Columns, diameter: float, settings: CountSettings
) -> tuple[Columns, Columns]:
    """Both tables with their verdicts added."""
    count = len(nuclei["area"])
    excluded = [
        nuclei["border"],
        nuclei.get("cytoskeleton", np.ones(count)) < settings.least_cytoskeleton,
        _condensed(nuclei, settings),
    ]
    parent = micronuclei["nucleus"] * (
        micronuclei["gap"] <= settings.farthest_micronucleus * diameter
    )

    def of_parent(values: Array) -> Array:
        return np.append(np.nan, values)[parent]

    size = np.sqrt(micronuclei["area"] / of_parent(nuclei["area"]))
    brightness = micronuclei["intensity"] / of_parent(nuclei["intensity"])
    reasons = {
        "no parent": parent == 0,
        **{
            f"parent {name}": of_parent(out) == 1
            for name, out in zip(CLASSES, excluded, strict=False)
        },
        "too large": size > settings.largest_micronucleus,
        "too bright": brightness > settings.brightest_micronucleus,
        "unsure": ~_sure(micronuclei, settings),
    }
    reason = np.select(list(reasons.values()), list(reasons), "")
    held = np.bincount(parent[reason == ""], minlength=count + 1)[1:]

    if "recognised" in nuclei:  # the paper's rule: whatever is not a normal nucleus is a defect
        irregular = ~nuclei["recognised"] | np.isin(np.arange(count) + 1, parent)
    else:
        irregular = (nuclei["solidity"] < settings.irregular_solidity) | (
            nuclei["notch"] > settings.irregular_notch
        )
    classes = np.select([*excluded, held > 0, irregular], CLASSES[:-1], CLASSES[-1])
    return nuclei | {"class": classes, "micronuclei": held}, micronuclei | {
        "nucleus": parent,
        "scored": reason == "",
        "not_scored": reason,
        "relative_diameter": size,
        "relative_intensity": brightness,
        "touching": (parent > 0) & (micronuclei["gap"] < 0.5),
    }


def _sure(micronuclei: Columns, settings: CountSettings) -> Array:
    if "confidence" not in micronuclei:
        return np.ones(len(micronuclei["area"]), bool)
    if settings.least_confidence is None:
        return micronuclei["sure"]
    return micronuclei["confidence"] >= settings.least_confidence


def _condensed(nuclei: Columns, settings: CountSettings) -> Array:
    """Brighter than its neighbours, and either uneven, as chromosomes are, or shrunken.

    Brightness alone would take in G2 nuclei, and cells that express much H2B-GFP.
    """
    whole = ~nuclei["border"]
    if not whole.any():
        return whole
    brightness, variation, size = (
        nuclei[name] / (np.median(nuclei[name][whole]) or 1)
        for name in ("intensity", "variation", "area")
    )
    uneven = variation >= settings.condensed_variation
    shrunken = brightness / size >= settings.condensed_compaction
    return (brightness >= settings.condensed_brightness) & (uneven | shrunken)
