"""Movies, or stacks of single cells, to stages, lineages, mitoses and a report."""

from collections import Counter
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis import figures, tables
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.following import Followed, Follower, Spool, interphase_diameter
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.tracking import FRAME
from mitoflow.assays.nucleus_model import nucleus_segmenter
from mitoflow.imaging import Array
from mitoflow.imaging.movie import Movie
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.movies import Recording, alike, plan_movies
from mitoflow.inputs.workers import usable_cores
from mitoflow.reports.embedding import data_uri
from mitoflow.reports.screen import write_frame
from mitoflow.reports.wording import group_of
from mitoflow.results.prediction import LABELS, Outcome, Prediction, Request, predicting
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.survival import median_duration
from mitoflow.tables import table_writer, write_table

COLUMNS = {"track": "long", "frame": "long", "stage": "string", "probability": "double"}
COLUMNS |= {"x": "double", "y": "double"}
OPTIONS = {"dna", "diameter", "interval", "crops"}
STREAMED = {
    "stages.csv": tables.STAGE_COLUMNS,
    LABELS: tables.LABEL_COLUMNS,
    "lineages.csv": tables.LINEAGE_COLUMNS,
}
FATES = ("divided", "slipped", "lost", "unfinished")
ONE_CELL = 160  # px; an array no larger is a stack of one cell
MOST_ROWS = 600  # of a label matrix


def predict_array(model: Model, image: Array) -> pd.DataFrame:
    movie, classifier = Movie.of(image), Classifier.load(model, Hardware())
    follower = Follower(
        classifier, model.description["equalising"], TrackSettings(), usable_cores()
    )
    with TemporaryFile() as file:
        if max(image.shape[1:]) <= ONE_CELL:
            found = follower.in_stack(movie, None, Spool(file))
        else:
            segmenter = nucleus_segmenter(Hardware())
            diameter = interphase_diameter([movie], segmenter)
            found = follower.in_movie(movie, diameter, segmenter, Spool(file))
    return pd.DataFrame(tables.stage_rows(found, "", None), columns=list(COLUMNS))


def predict(request: Request, model: Model) -> Outcome:
    options, settings = request.options, request.scoring
    assert isinstance(settings, TrackSettings)
    recordings, failures = plan_movies(request.inputs, options, of_dna=True)
    names = [*STREAMED, "mitoses.csv", "durations.csv"]
    with (
        predicting(request, model.identity(), recordings, failures, names) as prediction,
        ExitStack() as files,
    ):
        hardware = Hardware(options.device)
        keep, on_frame = prediction.hooks(sum(len(one.movie) for one in recordings))
        classifier, segmenter = Classifier.load(model, hardware), nucleus_segmenter(hardware)
        equalising = model.description["equalising"]
        follower = Follower(classifier, equalising, settings, request.cores, on_frame)
        diameters: dict[str, float] = {}
        for members in alike(recordings) if not (options.crops or options.diameter) else ():
            controls = [
                one for one in members if one.design["condition"] == prediction.run["control"]
            ]
            usual = interphase_diameter([one.movie for one in controls or members], segmenter)
            diameters |= {one.name: usual for one in members}

        def work(one: Recording) -> tuple[Followed, list[dict[str, Any]]]:
            with TemporaryFile() as file:
                spool = Spool(file)
                if options.crops:
                    found = follower.in_stack(one.movie, options.diameter, spool)
                else:
                    found = follower.in_movie(
                        one.movie, options.diameter or diameters[one.name], segmenter, spool
                    )
                mitoses = list(tables.mitosis_rows(found, one.name, one.interval))
                for row in mitoses:
                    places = figures.strip_places(len(row["rows"]))
                    strip = figures.film_strip(
                        spool[row.pop("rows")[places]], row.pop("stages")[places], found.names
                    )
                    row["strip"] = keep(strip)
            return found, mitoses

        add = {
            name: files.enter_context(table_writer(prediction.folder / name, columns))
            for name, columns in STREAMED.items()
        }
        unit = "minutes" if any(one.interval for one in recordings) else "frames"
        every, shown = [], dict[str, Any]()
        for one, (found, mitoses) in prediction.each(recordings, work):
            for row in mitoses:
                row["strip"] = prediction.album.source(row["strip"])
            add["lineages.csv"](tables.lineage_rows(found, one.name))
            for name in ("stages.csv", LABELS):
                add[name](tables.stage_rows(found, one.name, one.interval))
            prediction.add(
                one,
                _figures(one, found, mitoses, unit),
                position=one.position,
                diameter=found.diameter,
            )
            place = {"group": group_of(one.design), "replicate": one.design.get("replicate", "")}
            every += [row | place for row in mitoses]
            matrix, strips = shown.setdefault(
                place["group"] if options.crops else one.name, ([], [])
            )
            matrix += _matrix_rows(found)[: MOST_ROWS - len(matrix)]
            strips += mitoses
        files.close()
        return _conclude(prediction, every, shown, classifier, unit)


def _figures(
    one: Recording, found: Followed, mitoses: list[dict[str, Any]], unit: str
) -> dict[str, Any]:
    """The movie's row of `fields.csv`."""
    fates, spent = Counter(row["fate"] for row in mitoses), sum(row[unit] for row in mitoses)
    untimed = unit == "minutes" and not one.interval
    return (
        {"frames": found.length, "interval": one.interval, "diameter": found.diameter}
        | {"tracks": len(found.tracks), "mitoses": len(mitoses)}
        | {fate: fates[fate] for fate in FATES}
        | {"exits": fates["divided"] + fates["slipped"]}
        | {"time_in_mitosis": spent / 60 if unit == "minutes" else spent}
        | {"left_out": "its interval is unknown, unlike the others'; give --interval" * untimed}
    )


def _matrix_rows(found: Followed) -> list[Array]:
    """The tracks that leave interphase, each in its place in time."""
    rows = []
    for track, stages in zip(found.tracks, found.reported(), strict=True):
        if stages.any():
            rows.append(np.full(found.length, figures.UNSEEN, np.int8))
            rows[-1][found.nuclei[track.rows, FRAME].astype(int)] = stages
    return sorted(rows, key=lambda row: int((row > 0).argmax()))


def _conclude(
    prediction: Prediction,
    every: list[dict[str, Any]],
    shown: dict[str, Any],
    classifier: Classifier,
    unit: str,
) -> Outcome:
    per = f"{'hour' if unit == 'minutes' else 'frame'} in mitosis"
    _, summary = prediction.summarise([Measure("exit", "exits", "time_in_mitosis", "exits", per)])
    folder, columns = prediction.folder, tables.mitosis_columns(classifier.names)
    write_table(folder / "mitoses.csv", columns, every)
    timed = pd.DataFrame(every, columns=[*columns, "group", "replicate"]).dropna(subset=unit)
    durations = pd.DataFrame(
        [
            {"condition": group, "mitoses": len(own), "censored": int(own["censored"].sum())}
            | {fate: int((own["fate"] == fate).sum()) for fate in FATES}
            | {f"median_{unit}": median_duration(own[unit].to_numpy(), ~own["censored"].to_numpy())}
            for group, own in timed.groupby("group", sort=False)
        ],
        columns=["condition", "mitoses", "censored", *FATES, f"median_{unit}"],
    )
    write_frame(folder / "durations.csv", durations)
    if len(timed):
        figures.survival(folder / "figures/durations.svg", timed, unit)
    censored = sum(row["censored"] for row in every)
    return prediction.report(
        summary,
        __package__,
        [f"{len(every):,} mitoses, {censored:,} of them not seen from start to end."],
        durations=durations,
        unit=unit,
        curves=data_uri(folder / "figures/durations.svg") if len(timed) else None,
        colours={name: figures.COLOURS[name] for name in classifier.names},
        shown=[
            (
                name,
                matrix and prediction.album.source(figures.label_picture(matrix, classifier.names)),
                strips,
            )
            for name, (matrix, strips) in shown.items()
        ],
    )
