"""The base of every group of parameters."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mitoflow.errors import MitoflowError


class Settings(BaseModel):
    """Refuses unknown keys and values out of range, by name."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Check `values`; `where` is put before each name in the error, as in `params.yaml: a.`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                name = (where + ".".join(map(str, fault["loc"]))).rstrip(".")
                if fault["type"] == "extra_forbidden":
                    faults.append(f"{name} is not a known parameter")
                elif fault["type"] == "missing":
                    faults.append(f"{name} is missing")
                elif fault["type"] == "value_error":
                    faults.append(f"{name}: {fault['ctx']['error']}")
                else:
                    faults.append(f"{name}: {fault['msg']}, not {fault['input']!r}")
            raise MitoflowError("\n".join(faults)) from None
