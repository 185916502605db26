"""Read queue files. Every row comes out, as an item or as the reason why it is none."""

from assurance.intake.jsonl import read_queue
from assurance.intake.rows import Row

__all__ = ["Row", "read_queue"]
