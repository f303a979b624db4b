"""What the page's scripts read of a whole run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import IO, Any

import cv2
import pandas as pd
import tifffile

from mitoflow.reports.attachments import (
    FIELDS_IN_A_SIDECAR,
    SIDECARS,
    Attachments,
    Excerpt,
)
from mitoflow.reports.embedding import Album
from mitoflow.reports.findings import by_interest
from mitoflow.reports.palette import NOT_SCORED, REJECTED_COLOUR
from mitoflow.reports.pictures import OVERLAY_SIDE
from mitoflow.reports.views import View
from mitoflow.results.analysis import REJECTED, Entry, Tabulator
from mitoflow.results.overlays import follow_review
from mitoflow.results.page_parts import PagePart, PartMaker, Scale, json_values
from mitoflow.results.records import Record, Row, mask_name, picture_name
from mitoflow.statistics.groups import group_name, keys_of
from mitoflow.statistics.summary import Summary

CARD_DIAMETERS, USUAL_CARD_SIDE = 2.6, 96


class Page:
    def __init__(self, tabulator: Tabulator, album: Album, scratch: IO[bytes]) -> None:
        self.tabulator, self.album, self.maker = tabulator, album, PartMaker(tabulator)
        self.attachments = Attachments(scratch, album.files)
        self.scales: list[Scale | None] = []
        self.has_strips = False

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> None:
        stem, evidence = entry["stem"], self.tabulator.evidence(entry, record, objects)
        view = record.get("view") or _earlier_view(stem, record, self.album.files)
        self.add_part(self.maker.part(stem, view, objects, evidence))
        follow_review(stem, record, objects, evidence.marks, self.tabulator, self.album)

    def add_part(self, part: PagePart) -> None:
        self.has_strips |= part.has_strips
        self.scales.append(Scale(*part.scale) if part.scale else None)
        excerpt = Excerpt(*part.excerpt) if part.excerpt else None
        self.attachments.add(part.objects, part.detail, part.pictures, excerpt)

    def finish(self, fields: pd.DataFrame, summary: Summary) -> dict[str, Any]:
        """What `page.html` needs for its scripts. Writes the files that go beside it."""
        tabulator, attachments = self.tabulator, self.attachments
        groups = [group_name(key) for key in keys_of(fields)]
        members = defaultdict[str, list[int]](list)
        for index in (fields["left_out"] != "").to_numpy().argsort(kind="stable").tolist():
            members[groups[index]].append(index)
        names = dict.fromkeys([*by_interest(summary), *groups])
        attachments.choose([members[name] for name in names if name in members])
        attachments.write_sidecars(self.album.folder)

        colours = {REJECTED: REJECTED_COLOUR, **tabulator.classes}
        measure = tabulator.measures[0]
        ordered = (group_name(key) for key in keys_of(summary.conditions))
        counts = zip(
            json_values(fields[measure.events]), json_values(fields[measure.total]), strict=True
        )
        sides, microns = _card_sides(self.scales)
        entries = tabulator.run["fields"]
        described = zip(entries, groups, fields["left_out"], counts, sides, strict=True)
        data = {
            "noun": tabulator.noun,
            "plural": tabulator.objects,
            "classes": [
                {"name": name, "colour": colours.get(name, NOT_SCORED)} for name in self.maker.calls
            ],
            "measure": {"heading": measure.heading, "per": measure.per},
            "groups": list(dict.fromkeys([*ordered, *groups])),
            "fields": [
                {"name": entry["name"], "fingerprint": entry["fingerprint"], "group": group}
                | {"design": entry["design"], "leftOut": why, "counts": count, "cardSide": side}
                for entry, group, why, count, side in described
            ],
            "legend": dict(tabulator.legend),
            "ranges": [
                [feature, {name: json_values(usual) for name, usual in by_class.items()}]
                for feature, by_class in tabulator.ranges.items()
            ],
            "hasStrips": self.has_strips,
            "cardMicrons": microns,
            "sidecars": {"folder": SIDECARS, "fields": FIELDS_IN_A_SIDECAR},
        }
        return {
            "data": data,
            "attachments": attachments.elements(),
            "complete": attachments.complete,
        }


def _card_sides(scales: Sequence[Scale | None]) -> tuple[list[float | None], float | None]:
    """One scale for all cards: each field's side in px, and that in µm if all can have it."""
    known = [scale for scale in scales if scale]
    if known and all(scale.pixel_size for scale in known):
        microns = median(scale.card_side * scale.pixel_size for scale in known)
        return [round(microns / s.pixel_size, 1) if s else None for s in scales], microns
    side = median(scale.card_side for scale in known) if known else None
    return [side if scale else None for scale in scales], None


def _earlier_view(stem: str, record: Record, files: Mapping[str, Path]) -> View | None:
    """Before 0.5.0 a source kept one picture, perhaps shrunk, with its outlines drawn in."""
    picture = next((name for name in ("overlay", "map") if picture_name(stem, name) in files), None)
    if not picture:
        return None
    if mask := files.get(mask_name(stem, "nuclei")):
        with tifffile.TiffFile(mask) as file:
            shape, placed = file.pages[0].shape, True
    else:
        grey = cv2.imread(str(files[picture_name(stem, picture)]), cv2.IMREAD_GRAYSCALE)
        if grey is None:
            return None
        shape, placed = grey.shape, picture == "overlay" and max(grey.shape) < OVERLAY_SIDE
    diameter = record.get("diameter")
    return {
        "shape": list(shape),
        "planes": [{"picture": picture, "tiles": [], "label": "", "frame": None}],
        "card_side": CARD_DIAMETERS * diameter if diameter else USUAL_CARD_SIDE,
        "pixel_size": record.get("pixel_size") if placed else None,
        "interval": record.get("interval"),
        "painted": True,
        "unplaced": not placed,
    }
