"""The policy's rules for how long texts are kept."""

from pydantic import NonNegativeInt

from assurance.settings import Section


class Retention(Section):
    days: NonNegativeInt = 0
