"""How many nuclei a treatment costs against its control, and how much of its growth."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mitoflow.statistics.groups import REPLICATE, WELL, Key, keys_of, paired
from mitoflow.statistics.limits import Limits


def losses(fields: pd.DataFrame, controls: Mapping[Key, Key]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By WELL and by REPLICATE, as the index. A condition gets the mean of each column.

    `fields` are all that count, with those of the start of treatment.
    """
    # Square microns where every field has them, so that plates of different optics compare.
    microns = fields["pixel_size"].astype(float)
    fields = fields.assign(area=fields["pixels"] * (microns**2 if microns.notna().all() else 1))
    at_start = fields["role"] == "start"
    wells = fields[~at_start].groupby(WELL)[["nuclei", "area"]].sum(min_count=1)
    wells["expected"] = wells["area"] * _control_densities(wells.reset_index(), controls)
    if at_start.any():
        densities = _start_densities(wells.reset_index(), fields[at_start])
        wells["start"] = wells["area"] * densities
    replicates = wells.dropna(subset="expected").groupby(REPLICATE).sum(min_count=1)
    return _against_control(wells), _against_control(replicates)


def toxicity(table: pd.DataFrame) -> pd.Series:
    """By the lower of RICC and RPD where there are any, and otherwise the loss of nuclei."""
    if "ricc" not in table:
        return table["cytotoxicity"]
    return (1 - table[["ricc", "rpd"]].min(axis=1)).fillna(table["cytotoxicity"])


def is_cytotoxic(conditions: pd.DataFrame, limits: Limits) -> pd.Series:
    """`conditions` has the columns that `losses` gives."""
    return toxicity(conditions) > limits.most_loss


def _against_control(table: pd.DataFrame) -> pd.DataFrame:
    """From the `nuclei` found, those `expected` of the control, and any at the `start`."""
    found, expected = table["nuclei"], table["expected"].replace(0, np.nan)
    figures = {"cytotoxicity": 1 - found / expected}
    if "start" in table:
        start = table["start"].replace(0, np.nan)
        grown = expected.where(expected > start)  # a control that has not grown is no measure
        doublings = np.log2(found.clip(lower=0.5) / start)  # half a nucleus keeps it finite
        figures["ricc"] = (found - start) / (grown - start)
        figures["rpd"] = doublings / np.log2(grown / start)
        figures["doublings"] = doublings
    return pd.DataFrame(figures)


def _start_densities(wells: pd.DataFrame, start: pd.DataFrame) -> list[float]:
    """For each well, that of its arm's start, or of one without an arm.

    Each day is seeded anew, so where the starts are named after replicates, each serves its own.
    """
    start = start.dropna(subset="area")
    densities: dict[tuple[str, str], float] = {}
    for arm, replicates in wells.groupby("arm")["replicate"].unique().items():
        of_arm = start["arm"] == arm
        serving = start[of_arm if of_arm.any() else start["arm"] == ""]
        by_day = serving["replicate"].isin(replicates).any()
        for replicate in replicates:
            counted = serving[serving["replicate"] == replicate] if by_day else serving
            counted = counted if len(counted) else serving[serving["replicate"] == ""]
            area = counted["area"].sum()
            densities[arm, replicate] = counted["nuclei"].sum() / area if area else np.nan
    return [densities[place] for place in zip(wells["arm"], wells["replicate"], strict=True)]


def _control_densities(wells: pd.DataFrame, controls: Mapping[Key, Key]) -> list[float]:
    """For each well, that of its control on the same plate and, if paired, in its replicate."""
    keys, replicates = keys_of(wells), dict[Key, set[str]]()
    sums: dict[tuple[Key, str, str | None], np.ndarray] = {}
    for key, well in zip(keys, wells.itertuples(), strict=True):
        replicates.setdefault(key, set()).add(well.replicate)
        for replicate in (well.replicate, None) if controls.get(key) == key else ():
            place = key, well.plate, replicate
            sums[place] = sums.get(place, 0) + np.array([well.nuclei, well.area], float)
    densities = []
    for key, replicate, plate in zip(keys, wells["replicate"], wells["plate"], strict=True):
        control = controls.get(key, ())
        within = replicate if paired(replicates[key], replicates.get(control, ())) else None
        nuclei, area = sums.get((control, plate, within), (np.nan, np.nan))
        # Cells go on growing, so a control of another time tells nothing of a loss.
        densities.append(nuclei / area if control and control[1] in ("", key[1]) else np.nan)
    return densities
