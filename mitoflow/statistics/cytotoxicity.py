"""How many nuclei a treatment costs, against its control."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mitoflow.statistics.groups import REPLICATE, WELL, Key, keys_of, paired
from mitoflow.statistics.limits import Limits


def losses(fields: pd.DataFrame, controls: Mapping[Key, Key]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By WELL and by REPLICATE, as the index. A condition gets the mean of each column.

    `fields` are all that count, with those of the start of treatment.
    """
    fields = fields[fields["role"] != "start"]
    # Square microns where every field has them, so that plates of different optics compare.
    microns = fields["pixel_size"].astype(float)
    fields = fields.assign(area=fields["pixels"] * (microns**2 if microns.notna().all() else 1))
    wells = fields.groupby(WELL)[["nuclei", "area"]].sum(min_count=1)
    wells["expected"] = wells["area"] * _control_densities(wells.reset_index(), controls)
    replicates = wells.dropna().groupby(REPLICATE).sum()
    by_well, by_replicate = (
        (1 - table["nuclei"] / table["expected"].replace(0, np.nan)).to_frame("cytotoxicity")
        for table in (wells, replicates)
    )
    return by_well, by_replicate


def is_cytotoxic(conditions: pd.DataFrame, limits: Limits) -> pd.Series:
    """`conditions` has the columns that `losses` gives."""
    return conditions["cytotoxicity"] > limits.most_loss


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
