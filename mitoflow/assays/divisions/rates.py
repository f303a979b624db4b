"""A movie's record as tables: events, frames, and divisions for each area and hour."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.divisions import plausibility
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.labels import DIVISION
from mitoflow.assays.divisions.scans import BANDS, SIZE, Scan, band_of
from mitoflow.assays.divisions.wound import edge_speed
from mitoflow.imaging import Array
from mitoflow.inputs.source import Source
from mitoflow.results.records import Record, Row, columns_of

EVENT_COLUMNS = ("frame", "x", "y", "score", "distance")


def as_record(scan: Scan, source: Source, doubt: str) -> Record:
    """`doubt` says why no rate can rest on it."""
    events = pd.DataFrame(scan.events[:, :SIZE], columns=EVENT_COLUMNS).astype({"frame": int})
    events = events.round({"x": 1, "y": 1, "score": 4})
    events = events.assign(judged=scan.extent.holds(scan.events), **{"class": DIVISION})
    moments = [asdict(m) | {"cover_by_band": m.cover_by_band.tolist()} for m in scan.moments]
    return {
        "divisions": columns_of(events.to_dict("records"), events.columns),
        "frames": columns_of(moments, moments[0]),
        "shape": scan.extent.shape,
        "diameter": scan.extent.diameter,
        "step": scan.extent.step,
        "band": scan.band,
        "interval": source.interval,
        "pixel_size": source.pixel_size,
        "doubt": doubt,
    }


def extent_of(record: Record) -> Extent:
    frames = range(len(record["frames"]["covered"]))
    return Extent(frames, record["shape"], record["diameter"], record["step"])


@dataclass(frozen=True)
class Units:
    """Microns where any movie has a pixel size, so that different optics compare; else pixels."""

    metric: bool

    @property
    def length(self) -> str:
        return "µm" if self.metric else "px"

    @property
    def exposure(self) -> str:
        return f"{'mm²' if self.metric else 'megapixel'} of cells per hour"


class Rates:
    def __init__(self, record: Record, events: list[Row], units: Units, longest: float) -> None:
        """`events` are as reviewed. Frames over `longest` minutes apart give no rate."""
        self.record, self.units, self.longest = record, units, longest
        self.by_frame = {name: np.array(values, float) for name, values in record["frames"].items()}
        self.length = len(self.by_frame["covered"])
        self.extent = extent_of(record)
        # The records of 0.4.0 hold neither contrast nor match.
        contrast = self.by_frame.get("contrast", np.ones(self.length))
        self.poor = plausibility.poor_frames(self.by_frame["covered"], contrast)
        self.judged = np.isin(np.arange(self.length), self.extent.judged_frames) & ~self.poor
        # A division shows in the frame after the one that it is placed in.
        self.judged[:-1] &= ~self.poor[1:]
        self.pixel = (record["pixel_size"] or np.nan) if units.metric else 1.0
        self.hours = (record["interval"] or np.nan) / 60  # between frames
        self.found = [event for event in events if event["class"] == DIVISION]
        self.counted = [event for event in self.found if self._counts(event)]
        self.why_no_rate = self._why_no_rate()

    def _counts(self, event: Row) -> bool:
        return bool(event["judged"] and event["class"] == DIVISION and self.judged[event["frame"]])

    def _why_no_rate(self) -> str:
        interval, longest = self.record["interval"], self.longest
        if plausibility.unrelated(self.by_frame.get("match", np.zeros(0))):
            return "consecutive frames do not match; are they of one field, and in order?"
        if interval and interval > longest:
            return (
                f"frames {interval:.3g} minutes apart miss most mitoses (the limit is {longest:g})"
            )
        if self.record.get("doubt"):
            return str(self.record["doubt"])
        if not interval:
            return "the time between frames is unknown; give --interval"
        if np.isnan(self.pixel):
            return "its pixel size is unknown, unlike the others'; give --pixel-size"
        if not self.extent.judged_frames:
            return "the movie is too short to detect a division"
        if self.judged.sum() < len(self.extent.judged_frames) / 2:
            return "too many of its frames are dark or out of focus"
        cover, diameter = self._judged("judged_cover"), self.extent.diameter
        if not cover.any():
            return "no cells were found"
        return plausibility.contradiction(len(self.counted), cover, diameter, self.hours)

    def _judged(self, name: str) -> Array:
        return self.by_frame[name][self.judged]

    def _exposure(self, pixel_frames: Any) -> Any:
        return pixel_frames * (np.nan if self.why_no_rate else self.pixel**2 / 1e6 * self.hours)

    def event_row(self, event: Row) -> Row:
        return event | {
            "minutes": event["frame"] * self.hours * 60,
            "counted": self._counts(event),
            "distance": np.nan if event["distance"] is None else event["distance"] * self.pixel,
        }

    def frames(self) -> pd.DataFrame:
        numbers, wound = np.arange(self.length), np.where(self.poor, np.nan, self.by_frame["wound"])
        when = np.array([event["frame"] for event in self.found], int)
        return pd.DataFrame(
            {
                "frame": numbers,
                "minutes": numbers * self.hours * 60,
                "divisions": np.bincount(when, minlength=self.length),
                "covered_fraction": self.by_frame["covered"] / np.prod(self.extent.shape),
                "judged": self.judged,
                "shift_x": self.by_frame.get("shift_x", np.nan),
                "shift_y": self.by_frame.get("shift_y", np.nan),
                "wound_area": wound * self.pixel**2,
                "closure": 1 - wound / wound[self.poor.argmin()],
            }
        )

    def figures(self) -> Row:
        """The movie's row of `fields.csv`."""
        return {
            "left_out": self.why_no_rate,
            "frames": self.length,
            **{name: self.record[name] for name in ("interval", "pixel_size", "diameter")},
            "poor_frames": int(self.poor.sum()),
            "found": len(self.found),
            "divisions": len(self.counted),
            "exposure": float(self._exposure(self._judged("judged_cover").sum())),
            "rate_per": self.units.exposure,
        }

    def wound_figures(self) -> Row:
        clear, timed = np.flatnonzero(~self.poor), bool(self.record["interval"])
        areas, edges = self.by_frame["wound"][clear], self.by_frame["edge"][clear]
        speed = np.nan if np.isnan(areas[0]) else edge_speed(clear, areas, edges) * self.pixel
        return {
            "closure": 1 - areas[-1] / areas[0],
            "edge_speed": speed / self.hours if timed else speed,
            "edge_speed_unit": f"{self.units.length} per {'hour' if timed else 'frame'}",
        }

    def by_distance(self) -> pd.DataFrame:
        distances = np.array([event["distance"] for event in self.counted], float)
        bands = band_of(distances[np.isfinite(distances)], self.record["band"])
        divisions = np.bincount(bands, minlength=BANDS)
        exposure = self._exposure(self._judged("cover_by_band").sum(0))
        starts = np.arange(BANDS) * self.record["band"] * self.pixel
        return pd.DataFrame(
            {
                "distance_from": starts,
                "distance_to": np.append(starts[1:], np.nan),
                "divisions": divisions,
                "exposure": exposure,
                "rate": divisions / np.where(exposure > 0, exposure, np.nan),
            }
        )
