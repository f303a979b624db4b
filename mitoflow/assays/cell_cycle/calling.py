"""One field, montage or crop to a class for each of its cells."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mitoflow.assays.cell_cycle import figures
from mitoflow.assays.cell_cycle.classifier import Classifier
from mitoflow.assays.cell_cycle.cutting import Levels, crops_at, left_out, tiles
from mitoflow.assays.cell_cycle.settings import CallSettings
from mitoflow.assays.nucleus_model import nucleus_segmenter
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Channel, naming
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs import channels
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.stained import Stained
from mitoflow.nuclei.locating import locate
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.nuclei.sizing import find_diameter
from mitoflow.reports.wording import group_of

SAME_SCALE = 0.03
CELLS_AT_ONCE = 256
REFERENCE_FIELDS = 9
Called = tuple[list[dict[str, Any]], dict[str, Array]]  # the rows, and a few crops of each class


@dataclass(frozen=True)
class Caller:
    classifier: Classifier
    options: PredictOptions
    settings: CallSettings

    @property
    def facts(self) -> Mapping[str, Any]:
        return self.classifier.facts

    @cached_property
    def segmenter(self) -> Segmenter:
        return nucleus_segmenter(Hardware(self.options.device))

    def inputs(self, one: Stained) -> list[int]:
        """The model's channels among an image's: as the user says, by name, or else by place."""
        wanted, every = self.facts["channels"], self.facts["all_channels"]
        if self.options.channel:
            given = str(self.options.channel).split(",")
            if len(given) != len(wanted):
                raise MitoflowError(
                    f"--channel must name one channel for each of {', '.join(wanted)}"
                )
            return [channels.choose(one.channels, name, "--channel") for name in given]
        names = [name.casefold() for name in one.names]
        unnamed = not any(channel.name for channel in one.channels)
        if unnamed and len(names) in (len(every), len(wanted)):
            return [(every if len(names) == len(every) else wanted).index(name) for name in wanted]
        if missing := [name for name in wanted if name.casefold() not in names]:
            raise MitoflowError(
                f"the model needs the channel {missing[0]}, and there is only "
                f"{', '.join(one.names)}; --channel can say which is which"
            )
        return [names.index(name.casefold()) for name in wanted]

    def dna(self, one: Stained) -> int:
        if self.options.dna:
            return channels.choose(one.channels, str(self.options.dna), "--dna")
        if self.facts["dna"] in self.facts["channels"]:
            return self.inputs(one)[self.facts["channels"].index(self.facts["dna"])]
        return channels.choose_dna([Channel(name) for name in one.names], "")

    def diameter(self, fields: Sequence[Stained]) -> float:
        def images() -> Iterator[Array]:
            for one in fields[:: max(1, len(fields) // 20)]:
                with suppress(MitoflowError):  # it is reported when its own turn comes
                    yield one.read([self.dna(one)])[0]

        return self.options.diameter or find_diameter(images(), self.segmenter) or WORKING_DIAMETER

    def shared_scales(self, fields: Sequence[Stained], control: str | None) -> dict[str, Array]:
        """Where conditions are compared, each plate's stains are scaled by its controls.

        An arrest in G2 brightens a field, and the field's own scale would hide half of it.
        """
        if (
            self.facts["standardise"] != "foreground"
            or len({group_of(one.design) for one in fields}) < 2
        ):
            return {}
        plates, scales = defaultdict(list), dict[str, Array]()
        for one in fields:
            plates[one.scene.dtype, *map(one.design.get, ("replicate", "plate"))].append(one)
        for members in plates.values():
            usual, found = (
                [one for one in members if one.design["condition"] == control] or members,
                [],
            )
            for one in usual[:: -(-len(usual) // REFERENCE_FIELDS)]:
                with suppress(MitoflowError):  # it is reported when its own turn comes
                    found.append(Levels.of(one.read(self.inputs(one)), "foreground").scale)
            scales |= {one.name: np.median(found, 0) for one in members if found}
        return scales

    def in_field(self, one: Stained, diameter: float, scale: Array | None = None) -> Called:
        with naming(one.label):
            inputs, place = self.inputs(one), self.dna(one)
            pixels = one.read(inputs)
            dna = pixels[inputs.index(place)] if place in inputs else one.read([place])[0]
            found = locate(dna, diameter, self.segmenter)
        levels = Levels.of(pixels, self.facts["standardise"])
        levels = levels if scale is None else Levels(levels.offset, scale)
        size = self.options.pixel_size or one.scene.pixel_size
        zoom = size / self.facts["pixel_size"] if size and self.facts["pixel_size"] else 1.0
        zoom = 1.0 if abs(zoom - 1) < SAME_SCALE else zoom
        return self._called(
            one.name,
            found.centres,
            left_out(found, self.settings.condensed_brightness),
            lambda some: levels(crops_at(pixels, found.centres[some], self.facts["side"], zoom)),
        )

    def in_crops(self, one: Stained) -> Called:
        """One crop, or a montage of them."""
        side = self.facts["side"]
        with naming(one.label):
            pixels = one.read(self.inputs(one))
            if {self.options.tile or length for length in pixels.shape[1:]} != {side}:
                raise MitoflowError(f"the model takes crops of {side} x {side} px, and no others")
            cut, centres = tiles(pixels, side, one.label)
            if not len(cut):
                raise MitoflowError("the image is blank")
        # A crop has no field to be standardised by, so it gets the levels of the training fields.
        usual = self.facts["levels"]
        levels = Levels(*np.array(usual)) if usual else Levels.of(pixels, "none")
        return self._called(one.name, centres, [""] * len(cut), lambda some: levels(cut[some]))

    def _called(
        self, name: str, centres: Array, reasons: list[str], cut: Callable[[Array], Array]
    ) -> Called:
        classes = self.facts["classes"]
        rows: list[dict[str, Any]] = [
            {"field": name, "cell": n, "x": x, "y": y, "class": why, "probability": np.nan}
            for n, ((x, y), why) in enumerate(
                zip(centres.round(1).tolist(), reasons, strict=True), 1
            )
        ]
        scored, shown = np.flatnonzero(np.array(reasons, str) == ""), dict[str, Array]()
        for first in range(0, len(scored), CELLS_AT_ONCE):
            some = scored[first : first + CELLS_AT_ONCE]
            crops = cut(some)
            chances = self.classifier.probabilities(crops)
            for index, own in zip(some, chances.round(4).tolist(), strict=True):
                rows[index] |= {"class": classes[np.argmax(own)], "probability": max(own)}
                rows[index] |= {
                    f"p_{kind}": chance for kind, chance in zip(classes, own, strict=True)
                }
            for number in set(chances.argmax(1).tolist()):
                shown.setdefault(
                    classes[number], crops[chances.argmax(1) == number][: figures.SHOWN]
                )
        return rows, shown
