"""What a screen compares between conditions: a frequency among objects, or a rate of events."""

from dataclasses import dataclass

from mitoflow.storage import safe_name


@dataclass(frozen=True)
class Measure:
    name: str
    events: str  # these two are columns of the fields' table
    total: str
    counted: str = "nuclei"  # a frequency's objects, or a rate's events
    per: str = ""  # the unit of `total`, which makes this a rate
    title: str = ""  # in place of the heading that is made from the name
    # A column: the variance of a field's events beyond the binomial's or Poisson's.
    extra_variance: str = ""
    # Columns: how far a field's events move for one deviation of an error that all fields share.
    shared_errors: tuple[str, ...] = ()

    @property
    def sums(self) -> list[str]:
        """The columns that add up over fields."""
        names = self.events, self.total, self.extra_variance, *self.shared_errors
        return list(dict.fromkeys(filter(None, names)))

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
        return self.title or f"{name} {'rate' if self.per else self.counted}"

    @property
    def axis(self) -> str:
        if self.per:
            return self.title or f"{self.counted.capitalize()} per {self.per}"
        return f"{self.heading} (%)"
