"""Conditions in which cells that died in interphase may pass for an arrest in mitosis."""

import pandas as pd

from mitoflow.assays.mitosis.stages import DEAD
from mitoflow.results.records import Record, Row
from mitoflow.statistics.groups import GROUP, Key, group_name

SMALL = 15  # px across a nucleus
# Dead cells called mitotic, for each that is called dead: in `boyd`, and in `mitocheck`.
ODDS_IF_SMALL, ODDS = 0.6, 0.1
MOST_FALSE = 0.2  # of the mitoses


def interphase_deaths(record: Record, mitoses: list[Row]) -> int:
    stages = record["stages"]
    dead = {
        track
        for track, stage in zip(stages["track"], stages["stage"], strict=True)
        if stage == DEAD
    }
    return len(dead - {row["track"] for row in mitoses})


def causes(mitoses: pd.DataFrame, fields: pd.DataFrame) -> dict[Key, str]:
    """`mitoses` are as `durations.with_groups` gives them.

    The deaths that were seen tell how many were not. No such cell divides or slips, and none is
    among those that a person has judged.
    """
    kept, found = fields[(fields["left_out"] == "") & (fields["role"] != "start")], {}
    doubtful = ~mitoses["fate"].isin(["divided", "slipped"]) & mitoses["decided"].ne(True)
    counts = doubtful.groupby(mitoses["group"]).agg(["sum", "size"])
    for key, movies in kept.groupby(GROUP):
        if (name := group_name(key)) not in counts.index:
            continue
        odds = (movies["diameter"] < SMALL).map({True: ODDS_IF_SMALL, False: ODDS})
        false = min(odds @ movies["interphase_deaths"], counts.loc[name, "sum"])
        if false >= 1 and false > MOST_FALSE * counts.loc[name, "size"]:
            found[key] = (
                f"{movies['interphase_deaths'].sum():,} cells died in interphase, and about "
                f"{false:.0f} more may be mistaken for a mitotic arrest (review those that did "
                "not divide)"
            )
    return found
