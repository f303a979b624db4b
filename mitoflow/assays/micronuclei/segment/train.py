"""This method trains the shared segmenter."""

from pathlib import Path

from mitoflow.learning.models import Model
from mitoflow.nuclei.patches import load_patches
from mitoflow.nuclei.settings import SegmenterSettings
from mitoflow.nuclei.training import SegmenterTask


def task(patches: Path, settings: SegmenterSettings, start: Model | None) -> SegmenterTask:
    training, validation = (load_patches(patches / split) for split in ("train", "validation"))
    return SegmenterTask(training, validation, settings, start)
