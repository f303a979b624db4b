"""Which crops a model sees."""

from dataclasses import dataclass

from mitoflow.assays.mitosis import crops, wide_crops
from mitoflow.imaging import Array
from mitoflow.inference.models import Model


@dataclass(frozen=True)
class Framing:
    """`graph` sees wide crops. The paper's networks, and `graph` before 0.5.0, see close ones."""

    wide: bool
    equalising: bool = False

    @classmethod
    def of(cls, model: Model) -> "Framing":
        return cls(model.description.get("wide", False), model.description["equalising"])

    def from_stack(self, frames: Array, diameter: float, equalised: bool) -> Array:
        """uint8 (T, SIDE, SIDE) from (T, Y, X) frames, which may have come `equalised`."""
        if self.wide:
            return wide_crops.from_stack(frames, diameter)
        return crops.from_stack(frames, diameter, equalised, self.equalising)

    def seen(self, plain: Array) -> Array:
        """Raw crops as the network takes them."""
        return crops.equalise(plain) if self.equalising else plain
