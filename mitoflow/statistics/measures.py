"""What a screen compares between conditions: a share of objects, or a rate of events."""

from dataclasses import dataclass

from mitoflow.storage import safe_name


@dataclass(frozen=True)
class Measure:
    name: str
    events: str  # these two are columns of the fields' table
    total: str
    counted: str = "nuclei"  # a share's objects, or a rate's events
    per: str = ""  # the unit of `total`, which makes this a rate

    @property
    def quantity(self) -> str:
        return "rate" if self.per else "fraction"

    @property
    def column(self) -> str:
        return f"{self.name}_{self.quantity}"

    @property
    def stem(self) -> str:
        return safe_name(self.name)

    @property
    def scale(self) -> int:
        return 1 if self.per else 100

    @property
    def heading(self) -> str:
        name = self.name[0].upper() + self.name[1:]
        return f"{name} {'rate' if self.per else self.counted}"

    @property
    def axis(self) -> str:
        return f"{self.counted.capitalize()} per {self.per}" if self.per else f"{self.heading} (%)"
