"""What any way of finding nuclei must give."""

from dataclasses import dataclass, field
from typing import Protocol

from mitoflow.imaging import Array
from mitoflow.imaging.levels import Levelled


@dataclass(frozen=True)
class Detection:
    """Label images at the input's size. Ids need not be consecutive."""

    nuclei: Array
    micronuclei: Array
    # A method's own verdicts by nucleus id, each a column for the table of nuclei.
    verdicts: dict[str, Array] = field(default_factory=dict)
    confidence: Array | None = None  # by micronucleus id, where the method has one
    least_confidence: float = 0.0  # from which the method would call a nucleus micronucleated
    micronucleus_logits: Array | None = None  # (Y, X) at any scale, where the method has them


class Detector(Protocol):
    def detect(self, levelled: Levelled, diameter: float) -> Detection: ...
