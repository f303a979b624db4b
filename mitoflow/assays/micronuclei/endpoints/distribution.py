"""Micronuclei per nucleus: their mean, and the nuclei that have none, one, two or more."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.classes import SCORED
from mitoflow.results.records import Record, Row
from mitoflow.statistics.groups import GROUP
from mitoflow.statistics.measures import Measure

PER_NUCLEUS = Measure(
    "micronuclei_per_nucleus",
    "micronuclei",
    "scored",
    counted="micronuclei",
    per="nucleus",
    extra_variance="clumping",
    title="Micronuclei per nucleus",
)
BINS = ("nuclei_with_0", "nuclei_with_1", "nuclei_with_2", "nuclei_with_3_or_more")


def distribution_figures(record: Record, nuclei: Sequence[Row]) -> Row:
    if not record["shows_micronuclei"]:
        return dict.fromkeys(("micronuclei", *BINS), np.nan)
    held = np.array([row["micronuclei"] or 0 for row in nuclei if row["class"] in SCORED], int)
    bins = np.bincount(held.clip(max=len(BINS) - 1), minlength=len(BINS))
    return {"micronuclei": int(held.sum())} | dict(zip(BINS, bins.tolist(), strict=True))


def clumping(fields: pd.DataFrame) -> pd.Series:
    """The variance beyond Poisson's of each field's micronuclei, as one cell may make several."""
    _, ones, twos, more = (fields[name] for name in BINS)
    in_more = fields["micronuclei"] - ones - 2 * twos
    return 2 * twos + in_more**2 / more.clip(lower=1) - in_more


def distribution(replicates: pd.DataFrame) -> pd.DataFrame:
    """For each group, the nuclei of all its replicates."""
    pooled = replicates.groupby(GROUP, sort=False)[["micronuclei", *BINS]].sum(min_count=1)
    return pooled.astype("Int64").reset_index()
