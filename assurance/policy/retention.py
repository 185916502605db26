"""The policy's rules for how long texts must be kept. Nothing is erased unless someone asks."""

from typing import Annotated

from pydantic import Field

from assurance.model.settings import DataClass, Section

Days = Annotated[int, Field(ge=0, le=36_500, strict=True)]


class Retention(Section):
    days: Days = 184
    """No six months are longer. An erasure cannot be undone, so by default it has to wait."""
    classes: dict[DataClass, Days] = {}
    """In place of `days`, for decisions of these classes."""

    def days_for(self, data_class: str | None) -> int:
        return next((days for name, days in self.classes.items() if name == data_class), self.days)
