"""The policy's rules for who may review, and how."""

from assurance.settings import Section


class ReviewSettings(Section):
    pass
