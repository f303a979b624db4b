"""When a condition's figure is not to be trusted."""

from pydantic import Field

from mitoflow.settings import Settings


class Limits(Settings):
    most_loss: float = Field(0.6, gt=0, le=1, description="cytotoxicity above this is flagged")
    fewest_nuclei: int = Field(2000, ge=0, description="fewer scored nuclei than this is flagged")
