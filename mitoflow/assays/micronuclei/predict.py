"""Fields to the records of their nuclei and micronuclei."""

from collections.abc import Mapping, Sequence
from typing import Any

from mitoflow.assays.micronuclei.counting import records
from mitoflow.assays.micronuclei.counting.evidence import keep_pictures
from mitoflow.assays.micronuclei.counting.field import count_field
from mitoflow.assays.micronuclei.counting.overlap import without_overlap
from mitoflow.assays.micronuclei.counting.scales import diameters
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.counting.tables import CountTabulator
from mitoflow.assays.micronuclei.endpoints.intensities import add_intensities
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.overlaps import with_overlaps
from mitoflow.inputs.source import Source
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.phenotypes import PhenotypeClassifier
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan
from mitoflow.results.workers import usable_cores
from mitoflow.statistics.design import Control


def load_detector(model: Model, hardware: Hardware) -> Detector:
    if model.method == "segment":
        return Segmenter.load(model, hardware)
    from mitoflow.assays.micronuclei.clsa.detector import load

    return load(model, hardware)


def load_finder(model: Model, phenotype: Model, hardware: Hardware) -> CellFinder:
    return CellFinder(load_detector(model, hardware), PhenotypeClassifier.load(phenotype, hardware))


class Predictor(Analyser[CountSettings]):
    tabulator, package, mask_kinds = CountTabulator, f"{__package__}.counting", records.MASKS
    served_table = "nuclei"
    served_columns = {"nucleus": "long", "x": "double", "y": "double", "area": "long"}
    served_columns |= {"class": "string", "micronuclei": "double"}

    def load(self, model: Model) -> None:
        self.finder = model.kept(load_finder, model, model.companions["phenotype"], self.hardware)
        self.thresholds = model.description.get("thresholds", {})

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        if options.masks and model.method != "segment":
            raise MitoflowError("--masks works with --method segment; CLSA draws its own regions")
        channels = {"dna", "cytoskeleton", "measure"}
        return EVERY_ASSAY | channels | {"masks", "diameter", "pixel_size", "history"}

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        return {"least_confidence": self.thresholds.get("sure")}

    def plans(self, sources: Sequence[Source], control: Control) -> Mapping[str, Plan]:
        threads = self.options.workers or usable_cores()
        found = diameters(sources, self.finder, control, self.options.diameter, threads)
        return with_overlaps({name: {"diameter": size} for name, size in found.items()}, sources)

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        fixed = self.options.diameter is not None
        whole = count_field(
            source, self.finder, plan["diameter"], self.scoring, fixed, self.hardware.threads
        )
        count = without_overlap(whole, plan.get("overlaps", []))
        record = records.to_record(count)
        add_intensities(record, source, count, whole)
        if hooks.keep_picture:
            record["view"] = keep_pictures(count, hooks.keep_picture)
        return Analysed(
            record, {"nuclei": count.nucleus_mask, "micronuclei": count.micronucleus_mask}
        )
