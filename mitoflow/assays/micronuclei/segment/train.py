"""This method trains the shared segmenter."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch import nn

from mitoflow.assays.micronuclei.segment.calibration import least_confidence
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.cutouts import load_cutouts
from mitoflow.nuclei.maps import Thresholds
from mitoflow.nuclei.patches import load_patches
from mitoflow.nuclei.segmenter import Segmenter, load_looks
from mitoflow.nuclei.settings import SegmenterSettings
from mitoflow.nuclei.training import SegmenterTask


class CountingTask(SegmenterTask):
    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        described = super().export(network, folder)
        thresholds = Thresholds(**described["thresholds"])
        segmenter = Segmenter(load_looks(folder, Hardware()), thresholds)
        sure = least_confidence(segmenter, self.validation, self.settings.false_alarms)
        return described | {"thresholds": asdict(replace(thresholds, sure=sure))}


def task(patches: Path, settings: SegmenterSettings, start: Model | None) -> CountingTask:
    training, validation = (load_patches(patches / split) for split in ("train", "validation"))
    return CountingTask(
        training, validation, settings, start, load_cutouts(patches / "cutouts.npz")
    )
