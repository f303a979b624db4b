"""From a model to its detector."""

from collections.abc import Callable, Sequence
from importlib import import_module

from mitoflow.assays.micronuclei.counting.job import CountOptions, Job
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.discovery import Input
from mitoflow.nuclei.detection import Detector


def plan(inputs: Sequence[Input], model: Model, options: CountOptions) -> Job:
    if options.masks and model.method != "segment":
        raise MitoflowError("--masks works with --method segment; CLSA draws its own regions")
    module = import_module(f"mitoflow.assays.micronuclei.{model.method}.detector")
    load: Callable[[Model, Hardware], Detector] = module.load
    return Job(inputs, lambda hardware: load(model, hardware), options)
