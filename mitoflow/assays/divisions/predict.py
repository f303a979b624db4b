"""Movies to divisions, rates by condition, and a report."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pandas as pd

from mitoflow.assays.divisions import figures
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.labels import DIVISION, LABEL_COLUMNS
from mitoflow.assays.divisions.rates import Rates, Units
from mitoflow.assays.divisions.scanning import Scan, scan
from mitoflow.assays.divisions.settings import RateSettings
from mitoflow.assays.divisions.sizing import rounded_diameter
from mitoflow.assays.divisions.windows import frame_step
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.movies import Recording, alike, plan_movies
from mitoflow.inputs.workers import usable_cores
from mitoflow.reports.screen import write_frame
from mitoflow.reports.wording import group_of
from mitoflow.results.prediction import LABELS, Outcome, Request, predicting
from mitoflow.statistics.measures import Measure

COLUMNS = {"frame": "long", "x": "double", "y": "double", "score": "double"}
OPTIONS = {"channel", "diameter", "interval", "pixel_size", "wound"}
TABLES = ("divisions.csv", "frames.csv", "distances.csv", LABELS)
SIZING_FRAMES = 6


def predict_array(model: Model, image: Array) -> pd.DataFrame:
    movie = Movie.of(image)
    diameter = rounded_diameter([movie.frames(movie.spread(SIZING_FRAMES))])
    extent = Extent(range(len(movie)), movie.first.shape, diameter)
    found = scan(movie, extent, Detector.load(model, Hardware()), usable_cores())
    return pd.DataFrame(found.events[:, :4], columns=list(COLUMNS)).astype({"frame": int})


def predict(request: Request, model: Model) -> Outcome:
    options, settings = request.options, request.scoring
    assert isinstance(settings, RateSettings)
    recordings, failures = plan_movies(request.inputs, options)
    with predicting(request, model.identity(), recordings, failures, TABLES) as prediction:
        detector = Detector.load(model, Hardware(options.device), settings.least_score)
        diameters: dict[str, float] = {}
        for members in alike(recordings):
            usual = options.diameter or rounded_diameter(_sampled_frames(members, SIZING_FRAMES))
            diameters |= {one.name: usual for one in members}
        units = Units(any(one.pixel_size for one in recordings))
        keep, on_frame = prediction.hooks(sum(len(one.movie) for one in recordings))
        cores, band = request.cores, settings.distance_step if options.wound else None

        def work(one: Recording) -> Scan:
            step = settings.frame_step or frame_step(one.interval, detector.minutes)
            extent = Extent(range(len(one.movie)), one.movie.first.shape, diameters[one.name], step)
            return scan(one.movie, extent, detector, cores, band, keep, on_frame)

        events, frames, bands, shown, groups = [], [], [], [], {}
        for one, found in prediction.each(recordings, work):
            rates = Rates(one, found, units, settings)
            wound = rates.wound_figures() if options.wound else {}
            prediction.add(one, rates.figures() | wound, position=one.position)
            events.append(rates.events())
            frames.append(rates.frames())
            bands.append(rates.by_distance())
            groups[one.name] = group_of(one.design)
            strips = list(map(prediction.album.source, found.strips))
            picture = prediction.album.source(figures.event_map(found))
            shown.append(
                (one.name, picture, list(zip(events[-1].itertuples(), strips, strict=True)))
            )

        rate = Measure("division", "divisions", "exposure", "divisions", units.exposure)
        fields, summary = prediction.summarise([rate])
        folder, every, by_frame = prediction.folder, pd.concat(events), pd.concat(frames)
        columns = [*COLUMNS, "field", "minutes", "counted", *["distance"] * options.wound]
        write_frame(folder / "divisions.csv", every[columns])
        write_frame(folder / LABELS, every.assign(**{"class": DIVISION})[list(LABEL_COLUMNS)])
        unwanted = [] if options.wound else ["wound_area", "closure"]
        write_frame(folder / "frames.csv", by_frame.drop(columns=unwanted))
        drawn = [figures.over_time(folder / "figures/time.svg", by_frame, groups, options.wound)]
        remarks = [f"{len(every):,} division(s) found in {len(by_frame):,} frames."]
        if options.wound:
            write_frame(folder / "distances.csv", by_band := pd.concat(bands))
            drawn.append(
                figures.by_distance(folder / "figures/distance.svg", by_band, groups, units)
            )
            if missing := fields["closure"].isna().sum():
                remarks.append(f"{missing} movie(s) show no wound in their first frame.")
        for why, movies in fields["left_out"][fields["left_out"] != ""].value_counts().items():
            remarks.append(f"{movies} movie(s) have no rate: {why}.")
        context = {
            "fields": fields,
            "drawn": drawn,
            "shown": shown,
            "threshold": detector.threshold,
        }
        return prediction.report(summary, __package__, remarks, **context)


def _sampled_frames(recordings: Sequence[Recording], count: int) -> Iterator[Iterator[Array]]:
    """About `count` frames in all, and at least two from each of a spread of the movies."""

    def frames(movie: Movie) -> Iterator[Array]:
        with suppress(MitoflowError):  # it is reported when its own turn comes
            yield from movie.frames(movie.spread(max(2, count // len(some))))

    some = recordings[:: max(1, len(recordings) // (2 * count))]
    return (frames(one.movie) for one in some)
