"""A count, planned: its fields, their design, their scale and the detector."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mitoflow.assays.micronuclei.counting.field import count_field
from mitoflow.assays.micronuclei.counting.scales import diameters
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.errors import MitoflowError
from mitoflow.inference.runtime import Device, Hardware
from mitoflow.inputs.discovery import ChannelOptions, Input, plan_fields
from mitoflow.inputs.fields import Field
from mitoflow.inputs.layout import lay_out
from mitoflow.inputs.mask_files import NUCLEUS_ENDINGS, MaskFiles, given_masks
from mitoflow.inputs.units import Failure, Progress, attempted, require
from mitoflow.inputs.workers import Cluster, Result, usable_cores, worker_count
from mitoflow.nuclei.detection import Detector

DIAMETER_RANGE = (5, 500)


@dataclass(frozen=True)
class CountOptions:
    channels: ChannelOptions = field(default_factory=ChannelOptions)
    scoring: CountSettings = field(default_factory=CountSettings)
    control: str | None = None
    plate_map: Path | None = None
    masks: Path | None = None
    diameter: float | None = None
    device: Device = "cpu"
    workers: int | None = None
    cluster: Cluster | None = None


class Job:
    def __init__(
        self,
        inputs: Sequence[Input],
        load_detector: Callable[[Hardware], Detector],
        options: CountOptions,
    ) -> None:
        low, high = DIAMETER_RANGE
        if options.diameter is not None and not low <= options.diameter <= high:
            raise MitoflowError(
                f"--diameter must be from {low} to {high} px, not {options.diameter}"
            )
        self.options = options
        masks = given_masks(options.masks, inputs, NUCLEUS_ENDINGS) if options.masks else None
        plan = plan_fields(inputs, options.channels, masks.paths if masks else ())
        self.failures, self.fields = plan.failures, plan.fields
        if masks:
            self.fields = [one for one in plan.fields if self._give_mask(one, masks)]
        require(self.fields, self.failures)
        self.control = lay_out(self.fields, options.plate_map, options.control)

        cores = options.workers or usable_cores()
        self.workers = worker_count(
            [one.scene.shape[0] * one.scene.shape[1] for one in self.fields], cores
        )
        self.detector = load_detector(Hardware(options.device, max(1, cores // self.workers)))
        if options.diameter:
            self.diameters = {one.name: options.diameter for one in self.fields}
        else:
            self.diameters = diameters(self.fields, self.detector, self.control)

    def _give_mask(self, one: Field, masks: MaskFiles) -> bool:
        try:
            one.mask = masks.of(one)
            if not one.mask:
                raise MitoflowError(f"{one.dna[0].label}: {self.options.masks} has no mask for it")
        except MitoflowError as error:
            self.failures.append(Failure(one.name, one.dna[0].label, str(error)))
        return one.mask is not None

    def counter(self, keep: Callable[..., Result]) -> Callable[..., Result]:
        """A function of a field, and any further arguments of `keep`, that counts it.

        On a cluster only what `keep` makes of the count comes back.
        """
        detector, scoring, cluster = self.detector, self.options.scoring, self.options.cluster

        def count(one: Field, diameter: float, *more: object) -> Result:
            return keep(count_field(one, detector, diameter, scoring), *more)

        placed = cluster.carry(count) if cluster else count
        return lambda one, *more: placed(one, self.diameters[one.name], *more)

    def each(
        self, work: Callable[[Field], Result], progress: Progress | None = None
    ) -> Iterator[tuple[Field, Result]]:
        workers = self.options.cluster.slots if self.options.cluster else self.workers
        return attempted(self.fields, work, workers, self.failures, progress)
