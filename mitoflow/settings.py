"""The base of every group of parameters."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from mitoflow.errors import MitoflowError


class Settings(BaseModel):
    """Refuses unknown keys and values out of range, by name."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    # Parameters of an earlier release. What was stored may still hold them, to no effect.
    RETIRED: ClassVar[tuple[str, ...]] = ()
    # Criteria that act on the tables alone. To change one, no image need be analysed again.
    OF_TABLES: ClassVar[tuple[str, ...]] = ()

    def of_records(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(self.OF_TABLES))

    def revised(self, changes: dict[str, Any]) -> Self:
        """With `changes` that need no image to be analysed again."""
        revised = self.parse(self.model_dump() | changes, "scoring.")
        for name, value in revised.of_records().items():
            if value != getattr(self, name):
                raise MitoflowError(
                    f"{name} affects the image analysis; to change it, analyse the images again"
                )
        return revised

    @model_validator(mode="before")
    @classmethod
    def _without_retired(cls, values: Any, info: ValidationInfo) -> Any:
        if not isinstance(values, dict) or not (retired := [k for k in cls.RETIRED if k in values]):
            return values
        if info.context is not None:
            if info.context["retired"] is None:
                raise ValueError(f"{retired[0]} is no longer a parameter")
            info.context["retired"] += retired
        return {name: value for name, value in values.items() if name not in retired}

    @classmethod
    def parse(cls, values: Any, where: str, retired: list[str] | None = None) -> Self:
        """Check `values`; `where` is put before each name in the error, as in `params.yaml: a.`.

        Retired names are added to `retired`. Without that list they are refused, as just typed.
        """
        try:
            return cls.model_validate(values, context={"retired": retired})
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                name = (where + ".".join(map(str, fault["loc"]))).rstrip(".")
                if fault["type"] == "extra_forbidden":
                    faults.append(f"{name} is not a known parameter")
                elif fault["type"] == "missing":
                    faults.append(f"{name} is missing")
                elif fault["type"] == "value_error":
                    faults.append(f"{name}: {fault['ctx']['error']}".removeprefix(": "))
                else:
                    faults.append(f"{name}: {fault['msg']}, not {fault['input']!r}")
            raise MitoflowError("\n".join(faults)) from None
