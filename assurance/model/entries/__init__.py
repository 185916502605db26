"""The kinds of ledger entry. Importing this package makes every kind readable."""

from assurance.model.entries import assessment, operation, review

__all__ = ["assessment", "operation", "review"]
