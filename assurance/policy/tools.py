"""The policy's rules for live tool calls."""

from typing import Literal

from pydantic import JsonValue, PositiveInt

from assurance.settings import DataClass, Section


class ToolRule(Section):
    access: Literal["allow", "confirm", "review", "prohibited"]
    data_class: DataClass | None = None
    """The class of what the tool returns."""
    max_calls: PositiveInt | None = None
    args: dict[str, JsonValue] | None = None
