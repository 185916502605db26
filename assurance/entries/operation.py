"""Entries about the ledger and the rules in force, rather than about one item."""

from typing import Any

from assurance.entries.base import Entry


class KeyEntry(Entry):
    """The public key that signs checkpoints from here on. Entry 0 is always one of these."""

    kind = "key"

    verifier_key: str
    """In the C2SP signed-note form, `origin+id+key`."""


class PolicyEntry(Entry):
    """A policy in full, written before the first decision under its digest."""

    kind = "policy"

    policy_digest: str
    name: str
    policy: dict[str, Any]


class SwitchEntry(Entry):
    """The stop switch changed; the latest of these holds. The text `reason` is kept beside it."""

    kind = "switch"

    stopped: bool
    author: str
