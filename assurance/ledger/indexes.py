"""The look-up rows that follow from an entry and its texts. The writer stores them and `verify` redoes them.

Each function gives a row in the order of its table's columns. A change here needs a migration.
"""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from assurance.ledger.search_text import name_key, wording

SOURCE_ROLE = "source."

_LONGEST_KEY = 256


def lookup_key(value: str) -> str:
    """PostgreSQL can index no long text and store no NUL, and a session's id is the caller's to choose."""
    if len(value) <= _LONGEST_KEY and value.isprintable():
        return value
    return sha256(value.encode(errors="backslashreplace")).hexdigest()


def catalog_row(entry: Mapping[str, Any]) -> tuple[Any, ...]:
    """All but `erased_by`, which a later entry sets."""
    get = entry.get
    session, reviewer = get("context", {}).get("session"), get("reviewer")
    return (
        entry["index"],
        entry["kind"],
        entry["time"],
        get("assessment_id"),
        get("item_id"),
        session and lookup_key(session),
        get("subject"),
        get("route"),
        get("policy_id"),
        get("policy_digest"),
        reviewer and name_key(reviewer),
        get("opens"),
        get("closes", False),
    )


def search_row(index: int, bodies: Mapping[str, bytes]) -> tuple[int, str | None, str, str]:
    """From an assessment's texts by role. Folding removes line breaks, so they can separate the parts."""
    # Not orjson, which refuses the huge numbers and lone surrogates that `meta` may hold.
    item, names = json.loads(bodies["item"].decode()), []
    for source in item.get("sources", ()):
        names += [source[key] for key in ("id", "uri", "title") if key in source]
    for declared in ("claimed_sources", "citations", "source_fetched_at"):
        names += item.get(declared, ())
    # A document is withdrawn whole, though each passage of it may have an address of its own.
    names += [name.partition(mark)[0] for name in names if "#" in name or "?" in name for mark in "#?"]
    requester, question, said = bodies.get("requester"), bodies.get("question"), wording(bodies["content"])
    return (
        index,
        (requester and name_key(requester.decode())) or None,
        "\n".join(["", *dict.fromkeys(map(name_key, names)), ""]),
        f"{said}\n{wording(question)}" if question else said,
    )
