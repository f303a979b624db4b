"""Each field's thresholds for a marker, from the controls that were stained with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mitoflow.imaging import Array
from mitoflow.statistics.gating import (
    CHANGED,
    INTO_THE_GAP,
    STAINED,
    Gate,
    find_gate,
    gate_without_control,
)
from mitoflow.statistics.groups import GROUP, controls_of, group_name, keys_of

KINDS = ("nuclei", "micronuclei")
# Staining differs between days and plates. The finest of these that has enough controls is used.
BATCHES = (["replicate", "plate"], ["replicate"])
FEWEST_IN_BATCH, FEWEST_CONTROLS = 100, 20
DISAGREEMENT = 0.25  # in the frequency of positive controls, between batches of different rules
MICRONUCLEUS_NOISE = 1.5  # times a pixel's; the mean of so few pixels strays this far by chance
QUIETEST = 0.005  # of the bright objects: the noise that is assumed of an image without any


@dataclass(frozen=True)
class Stain:
    """A marker in one field."""

    means: Mapping[str, Array]  # of the objects that count, by kind
    nuclei: Mapping[str, Array]  # the numbers of those objects, or of their nuclei
    noise: float | None
    pixel_type: str
    ground: Sequence[float] | None = None  # the level and the noise where there is no object


@dataclass(frozen=True)
class Batch:
    """Fields that share a threshold."""

    name: str
    fields: list[str]
    counting: list[str]  # those that are not left out
    controls: Array  # the intensities, in the fields that are not left out
    treated: list[Array]  # the same, for each other group
    noise: float
    gate: Gate | None = None

    @property
    def everything(self) -> Array:
        return np.concatenate([self.controls, *self.treated])

    @property
    def may_be_all_positive(self) -> bool:
        """The controls are one stained population, and no treatment shows what brighter is."""
        if not self.gate or self.gate.rule != "tail" or not self.controls.size:
            return False
        risen = (np.mean(group > self.gate.threshold) for group in self.treated if group.size)
        return bool(
            np.median(self.controls) > STAINED * self.noise and max(risen, default=0) < CHANGED
        )


def thresholds(
    fields: pd.DataFrame, stains: Mapping[str, Stain], given: Mapping[str, float | None]
) -> dict[str, list[Batch]]:
    """By the kind of object. `given` has the user's own thresholds."""
    found: dict[str, list[Batch]] = {kind: [] for kind in KINDS}
    for name, served in _by_control(fields):
        nuclei: list[Batch] = []
        for kind in KINDS:
            pooled = _batch(name, served, stains, kind)
            if (threshold := given[kind]) is not None:
                batches = [replace(pooled, gate=Gate(threshold, "given"))]
            elif not (batches := _by_batch(name, served, stains, kind)):
                batches = [_with_help_of(nuclei, _gated(pooled, kind))]
            found[kind] += batches
            nuclei = batches
    return found


def _by_control(fields: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each control with the fields that are compared with it, and by arm those that have none."""
    controls, fields = controls_of(fields), fields[fields["role"] != "start"]
    names = [
        group_name(controls[key]) if key in controls else arm
        for key, arm in zip(keys_of(fields), fields["arm"], strict=True)
    ]
    yield from fields.groupby(np.array(names, object), sort=False)


def _batch(name: str, fields: pd.DataFrame, stains: Mapping[str, Stain], kind: str) -> Batch:
    def means(part: pd.DataFrame) -> Array:
        return np.concatenate([[], *(stains[field].means[kind] for field in part["field"])])

    kept = fields[fields["left_out"] == ""]
    treated = [means(group) for _, group in kept[~kept["is_control"]].groupby(GROUP)]
    seen = [stains[field] for field in fields["field"]]
    noise = np.median([stain.noise for stain in seen if stain.noise is not None] or [0])
    bright = np.quantile(np.abs(values), 0.99) if (values := means(kept)).size else 0
    whole_numbers = not seen[0].pixel_type.startswith("float")
    noise = float(max(noise or QUIETEST * bright, 1 if whole_numbers else 0) or 1)
    return Batch(
        name,
        list(fields["field"]),
        list(kept["field"]),
        means(kept[kept["is_control"]]),
        treated,
        noise,
    )


def _gated(batch: Batch, kind: str) -> Batch:
    # Few micronuclei tell little of where the negatives end, so their gap is cut in the middle.
    into_gap = INTO_THE_GAP if kind == "nuclei" else np.inf
    if len(batch.controls) >= FEWEST_CONTROLS:
        return replace(batch, gate=find_gate(batch.controls, batch.treated, batch.noise, into_gap))
    return replace(batch, gate=gate_without_control(batch.everything, batch.noise, into_gap))


def _by_batch(
    name: str, fields: pd.DataFrame, stains: Mapping[str, Stain], kind: str
) -> list[Batch]:
    """A threshold for every batch; or for none, so that all are judged alike."""
    for columns in BATCHES:
        batches = [
            _batch(", ".join(filter(None, [name, *key])), part, stains, kind)
            for key, part in fields.groupby(columns, sort=False)
        ]
        if len(batches) < 2 or min(len(batch.controls) for batch in batches) < FEWEST_IN_BATCH:
            continue
        batches = [_gated(batch, kind) for batch in batches]
        gates = [(batch.gate, batch.controls) for batch in batches if batch.gate]
        if len(gates) < len(batches):
            continue
        positive = [np.mean(controls > gate.threshold) for gate, controls in gates]
        if len({gate.rule for gate, _ in gates}) == 1 or np.ptp(positive) < DISAGREEMENT:
            return batches
    return []


def _with_help_of(nuclei: list[Batch], micronuclei: Batch) -> Batch:
    """Micronuclei that are few, or all alike, are judged by what is negative in nuclei."""
    gates = [
        batch.gate
        for batch in nuclei
        if batch.gate
        and (batch.gate.rule != "tail" or batch.gate.threshold < STAINED * batch.noise)
    ]
    gate, values = micronuclei.gate, micronuclei.controls
    if not gates or (gate and gate.rule != "tail"):
        return micronuclei
    threshold = np.median([found.threshold for found in gates])
    threshold = float(f"{max(threshold, MICRONUCLEUS_NOISE * micronuclei.noise):.3g}")
    if gate and len(values) >= FEWEST_CONTROLS and np.median(values) <= threshold:
        return micronuclei
    return replace(micronuclei, gate=Gate(threshold, "nuclei"))
