"""The tables of cells by phase, and what the page adds: Grad-CAM, and where labels came from."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.cell_cycle import figures
from mitoflow.reports.embedding import Album
from mitoflow.reports.evidence import Evidence, HeatMaps
from mitoflow.results.analysis import Entry, Run, Tables
from mitoflow.results.frequencies import CorrectingTabulator
from mitoflow.results.records import Record, Row, picture_name
from mitoflow.statistics.groups import GROUP, controls_of
from mitoflow.statistics.summary import Summary, Withheld

# Beyond this, a gain looks like every cell having doubled or halved its DNA.
LARGEST_GAIN = 1.45


class PhaseTabulator(CorrectingTabulator):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.galleries, self.dna_scales = defaultdict[str, list[str]](list), dict[str, float]()

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        for place, name in enumerate(self.classes):
            if name in record.get("examples", ()):  # as releases before 0.5.0 kept Grad-CAM
                self.galleries[name].append(picture_name(entry["stem"], str(place)))
        figures, tables = super().add(entry, record, objects)
        if "dna_scale" in record and figures["cells"]:
            self.dna_scales[entry["name"]] = record["dna_scale"]
        return figures, tables

    def evidence(self, entry: Entry, record: Record, objects: list[Row]) -> Evidence:
        if "heat" not in record:
            return Evidence()
        return Evidence(heat=HeatMaps(record["side"], list(self.classes), record["heat"]))

    def withheld(self, fields: pd.DataFrame) -> Withheld:
        kept = fields[fields["left_out"] == ""]
        scales = np.log(kept["field"].map(self.dna_scales).astype(float))
        by_culture = scales.groupby([kept[key] for key in [*GROUP, "replicate"]]).median().dropna()
        cultures = defaultdict[tuple[str, ...], dict[str, float]](dict)
        for (*group, replicate), scale in by_culture.items():
            cultures[tuple(group)][replicate] = scale
        withheld = {}
        for group, control in controls_of(fields).items():
            if shared := cultures[group].keys() & cultures[control].keys():
                apart = [cultures[group][name] - cultures[control][name] for name in shared]
                gain = np.exp(np.median(apart))
                if not 1 / LARGEST_GAIN <= gain <= LARGEST_GAIN:
                    cause = (
                        f"the DNA stain is {gain:.2g} times as bright as in the control, which "
                        "cannot be distinguished from a change in DNA content"
                    )
                    withheld[group] = {name: [cause] for name in self.classes}
        return withheld

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        marker, path = self.metadata["marker"], album.folder / "figures/marker_threshold.png"
        return {
            "pictures": {k: list(map(album.stored, names)) for k, names in self.galleries.items()},
            "histogram": marker and figures.marker_histogram(path, marker),
        }
