"""The rules that give each nucleus its class and say which micronuclei are scored."""

import numpy as np

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.imaging import Array
from mitoflow.nuclei.measure import Columns
from mitoflow.nuclei.phenotypes import CONDENSED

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
        np.isin(nuclei["phenotype"], CONDENSED),
    ]
    parent = micronuclei["nucleus"] * (
        micronuclei["gap"] <= settings.farthest_micronucleus * diameter
    )

    def of_parent(values: Array) -> Array:
        return np.append(np.nan, values)[parent]

    size = np.sqrt(micronuclei["area"] / of_parent(nuclei["area"]))
    brightness = micronuclei["intensity"] / of_parent(nuclei["intensity"])
    # A nucleus that has lost chromosomes is small, and one with little H2B dim: neither makes
    # its micronucleus too large or too bright. So the field's usual nucleus is a measure too.
    usual_area = np.pi * diameter**2 / 4
    usual_intensity = np.median(nuclei["intensity"]) if count else np.inf
    too_large = np.fmin(size, np.sqrt(micronuclei["area"] / usual_area))
    against_usual = micronuclei["intensity"] / usual_intensity
    unlike = {
        "too small": size < settings.smallest_micronucleus,
        "too large": too_large > settings.largest_micronucleus,
        "too faint": np.fmax(brightness, against_usual) < settings.faintest_micronucleus,
        "too bright": np.fmin(brightness, against_usual) > settings.brightest_micronucleus,
    }
    reasons = {
        "no parent": parent == 0,
        **{
            f"parent {name}": of_parent(out) == 1
            for name, out in zip(CLASSES, excluded, strict=False)
        },
    } | unlike
    # Without confidences, as from CLSA, all are certain.
    confidence = micronuclei.get("confidence", np.ones(len(parent)))
    least: Array | float = micronuclei.get("least_confidence", 0.0)
    least = least if settings.least_confidence is None else settings.least_confidence
    eligible = ~np.any(list(reasons.values()), 0)
    reasons["unsure"] = probability_of_any(confidence * eligible, parent, count)[parent] < least
    reason = np.select(list(reasons.values()), list(reasons), "")
    held = np.bincount(parent[reason == ""], minlength=count + 1)[1:]

    if "recognised" in nuclei:  # the paper's rule: whatever is not a normal nucleus is a defect
        irregular = ~nuclei["recognised"] | np.isin(np.arange(count) + 1, parent)
    else:
        irregular = nuclei["phenotype"] == "polylobed"
    classes = np.select([*excluded, held > 0, irregular], CLASSES[:-1], CLASSES[-1])
    return nuclei | {"class": classes, "micronuclei": held}, micronuclei | {
        "nucleus": parent,
        "scored": reason == "",
        "not_scored": reason,
        "plausible": ~np.any(list(unlike.values()), 0),  # by its own look, wherever it lies
        "relative_diameter": size,
        "relative_intensity": brightness,
        "touching": (parent > 0) & (micronuclei["gap"] < 0.5),
    }


def probability_of_any(confidence: Array, parent: Array, count: int) -> Array:
    """By nucleus id, (count + 1,): the probability that some speck of it is a micronucleus."""
    doubt = np.ones(count + 1)
    np.multiply.at(doubt, parent, 1 - confidence)
    return 1 - doubt
