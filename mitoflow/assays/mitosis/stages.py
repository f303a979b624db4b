"""The stages' names, and the ways between six classes and three."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.statistics.design import comparable

SIX = ("interphase", "prophase", "prometaphase", "metaphase", "anaphase", "telophase")
THREE = ("interphase", "mitosis", "post_mitosis")
DEAD = "dead"  # the last class of a model that knows it
INTERPHASE, MITOSIS, POST_MITOSIS = range(3)
AS_THREE = dict(zip(SIX, np.array(THREE)[[0, 1, 1, 1, 2, 2]].tolist(), strict=True))
SPELLINGS = (
    {name.replace("_", ""): name for name in (*SIX, *THREE, DEAD)}
    | dict.fromkeys(("apo", "apoptosis", "apoptotic", "death", "died"), DEAD)
    | {name.removesuffix("phase"): name for name in SIX}
    | {early + ana: "anaphase" for early in ("early", "late") for ana in ("ana", "anaphase")}
)


def living_stages(classes: int) -> tuple[str, ...]:
    """Of a model with so many classes, whether or not death is among them."""
    return SIX if classes >= len(SIX) else THREE


def has_three(names: Sequence[str]) -> bool:
    return living_stages(len(names)) == THREE


def stage_named(text: str, where: str) -> str:
    if not (name := SPELLINGS.get(re.sub(r"[\W_\d]", "", comparable(text)))):
        known = ", ".join(dict.fromkeys([*SIX, *THREE, DEAD]))
        raise MitoflowError(f"{where}: the stage {text!r} is not one of {known}")
    return name


def numbered(stages: Sequence[str], names: Sequence[str], sequence: str) -> Array:
    renamed = [AS_THREE.get(stage, stage) for stage in stages] if has_three(names) else stages
    if unknown := [stage for stage in renamed if stage not in names]:
        raise MitoflowError(f"{sequence} has the stage {unknown[0]}; set prepare.classes to 3")
    return np.array([names.index(stage) for stage in renamed], np.int8)


def with_recovery(stages: Array, frames: int) -> Array:
    """Of three classes: post-mitosis that has lasted so long becomes interphase, as it looks."""
    place = np.arange(len(stages))
    since = place - np.maximum.accumulate(np.where(stages == POST_MITOSIS, -1, place))
    return np.where(since > frames, INTERPHASE, stages)


def without_recovery(stages: Array) -> Array:
    """Of three classes: interphase after a division is post-mitosis, up to the next mitosis."""
    last = np.maximum.accumulate(np.where(stages == INTERPHASE, 0, np.arange(len(stages))))
    return np.where(stages[last] == POST_MITOSIS, POST_MITOSIS, stages)


def span_of_mitosis(names: Sequence[str]) -> tuple[int, int]:
    """The stage that starts a mitosis, and the one whose start ends it."""
    if has_three(names):
        return MITOSIS, POST_MITOSIS
    return names.index("prometaphase"), names.index("anaphase")


def mitotic_stages(names: Sequence[str]) -> Array:
    """For each class, whether it counts towards the time in mitosis."""
    return np.isin(np.arange(len(names)), range(*span_of_mitosis(names)))


def parted_stages(names: Sequence[str]) -> Array:
    """For each class, whether it follows the parting of the chromosomes."""
    return np.isin(names, (*SIX[4:], THREE[POST_MITOSIS]))


def untimed_stages(names: Sequence[str], validation: Mapping[str, float]) -> list[str]:
    """Those whose times a model cannot give, by its scores on labelled cells.

    It has met no real example of them, or of the telophase that ends an anaphase.
    """
    scored = {name for name in names if f"{name}_recall" in validation}
    unknown = set(names) - scored if scored else set()
    unknown |= {"anaphase"} if "telophase" in unknown else set()
    return [name for name in living_stages(len(names))[1:] if name in unknown]


def dead_stages(names: Sequence[str]) -> Array:
    return np.array(names) == DEAD
