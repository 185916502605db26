"""Figures in English and Chinese text, read as quantities, dates and clock times with their offsets."""

from assurance.text.figures.figure import Bound, Figure, Kind, Unit
from assurance.text.figures.scan import figures

__all__ = ["Bound", "Figure", "Kind", "Unit", "figures"]
