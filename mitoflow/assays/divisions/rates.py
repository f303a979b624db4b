"""A scan as tables: events, frames, and divisions for each area and hour."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.divisions.scanning import BANDS, Scan, band_of
from mitoflow.assays.divisions.settings import RateSettings
from mitoflow.assays.divisions.wound import edge_speed
from mitoflow.inputs.movies import Recording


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


@dataclass(frozen=True)
class Rates:
    recording: Recording
    scan: Scan
    units: Units
    settings: RateSettings

    @property
    def pixel(self) -> float:
        return (self.recording.pixel_size or np.nan) if self.units.metric else 1.0

    @property
    def hours(self) -> float:
        """Between frames."""
        return (self.recording.interval or np.nan) / 60

    @property
    def why_no_rate(self) -> str:
        interval, longest = self.recording.interval, self.settings.longest_interval
        if not interval:
            return "the time between frames is unknown; give --interval"
        if interval > longest:
            return (
                f"frames {interval:.3g} minutes apart miss most mitoses (the limit is {longest:g})"
            )
        if np.isnan(self.pixel):
            return "its pixel size is unknown, unlike the others'; give --pixel-size"
        if not self.scan.extent.judged_frames:
            return "the movie is too short to judge a division in"
        return "" if self._judged("judged_cover").sum() else "no cells were found"

    def _judged(self, name: str) -> Any:
        frames = self.scan.extent.judged_frames
        return np.array([getattr(self.scan.moments[number], name) for number in frames])

    def _exposure(self, pixel_frames: Any) -> Any:
        return pixel_frames * (np.nan if self.why_no_rate else self.pixel**2 / 1e6 * self.hours)

    def events(self) -> pd.DataFrame:
        table = pd.DataFrame(self.scan.events, columns=["frame", "x", "y", "score", "distance"])
        table = table.round({"x": 1, "y": 1, "score": 4}).astype({"frame": int})
        return table.assign(
            field=self.recording.name,
            minutes=table["frame"] * self.hours * 60,
            counted=self.scan.extent.holds(self.scan.events),
            distance=table["distance"] * self.pixel,
        )

    def frames(self) -> pd.DataFrame:
        moments, numbers = self.scan.moments, np.arange(len(self.scan.moments))
        wound = np.array([moment.wound for moment in moments])
        return pd.DataFrame(
            {
                "field": self.recording.name,
                "frame": numbers,
                "minutes": numbers * self.hours * 60,
                "divisions": np.bincount(
                    self.scan.events[:, 0].astype(int), minlength=len(numbers)
                ),
                "covered_fraction": [m.covered / np.prod(self.scan.extent.shape) for m in moments],
                "wound_area": wound * self.pixel**2,
                "closure": 1 - wound / wound[0],
            }
        )

    def figures(self) -> dict[str, Any]:
        """The movie's row of `fields.csv`."""
        return {
            "frames": len(self.scan.moments),
            "interval": self.recording.interval,
            "pixel_size": self.recording.pixel_size,
            "diameter": self.scan.extent.diameter,
            "found": len(self.scan.events),
            "divisions": int(self.scan.extent.holds(self.scan.events).sum()),
            "exposure": float(self._exposure(self._judged("judged_cover").sum())),
            "rate_per": self.units.exposure,
            "left_out": self.why_no_rate,
        }

    def wound_figures(self) -> dict[str, Any]:
        areas, edges = np.array([(m.wound, m.edge) for m in self.scan.moments]).T
        speed = np.nan if np.isnan(areas[0]) else edge_speed(areas, edges) * self.pixel
        timed = bool(self.recording.interval)
        return {
            "closure": 1 - areas[-1] / areas[0],
            "edge_speed": speed / self.hours if timed else speed,
            "edge_speed_unit": f"{self.units.length} per {'hour' if timed else 'frame'}",
        }

    def by_distance(self) -> pd.DataFrame:
        events, width = self.scan.events, self.scan.band
        events = events[self.scan.extent.holds(events) & np.isfinite(events[:, 4])]
        divisions = np.bincount(band_of(events[:, 4], width), minlength=BANDS)
        exposure = self._exposure(self._judged("cover_by_band").reshape(-1, BANDS).sum(0))
        starts = np.arange(BANDS) * width * self.pixel
        return pd.DataFrame(
            {
                "field": self.recording.name,
                "distance_from": starts,
                "distance_to": np.append(starts[1:], np.nan),
                "divisions": divisions,
                "exposure": exposure,
                "rate": divisions / np.where(exposure > 0, exposure, np.nan),
            }
        )
