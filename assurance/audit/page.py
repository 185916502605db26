"""The printable page: on what grounds each decision was made, and who signed for it.

A bundle's page is verified by rendering it again. So the output depends on nothing but the arguments,
and a change to it needs a new `bundle.FORMAT` under which the old rendering is kept. The fixture's
bundle fails its test otherwise.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assurance._util.html import escaping_environment, spell_out_unsafe
from assurance.ledger.checkpoint import Checkpoint, VerifierKey
from assurance.review.packet import ORIGINS, Packet, describe_event

if TYPE_CHECKING:
    from jinja2 import Template

_ON_THEIR_OWN = {"id", "content", "question", "sources", "requester"}


def render_page(
    packets: Iterable[Packet], title: str, checkpoint: Checkpoint, key: VerifierKey
) -> Iterator[str]:
    """One self-contained HTML document, in pieces. It loads nothing and runs nothing."""
    pieces = _template().stream(packets=packets, title=title, checkpoint=checkpoint, key=str(key))
    pieces.enable_buffering(200)
    return map(spell_out_unsafe, pieces)


@cache
def _template() -> "Template":
    environment = escaping_environment()
    environment.filters |= {"marked": _marked, "settings": _settings, "other_fields": _other_fields}
    environment.filters |= {"event": describe_event, "utc": lambda time: f"{time[:19].replace('T', ' ')} UTC"}
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return environment.from_string(source, {"origins": ORIGINS})


def _marked(packet: Packet) -> Iterator[tuple[str, bool]]:
    """The whole answer in stretches, each with whether a finding points at it."""
    content, done = packet.item.content, 0
    for start, end in sorted(finding.span for finding in packet.evidence.findings if finding.span):
        if (start := max(start, done)) < end:
            yield content[done:start], False
            yield content[start:end], True
            done = end
    yield content[done:], False


def _other_fields(packet: Packet) -> dict[str, Any]:
    return packet.item.model_dump(mode="json", exclude=_ON_THEIR_OWN, exclude_defaults=True)


def _settings(mapping: Mapping[str, Any], depth: int = 1) -> Iterator[tuple[str, str]]:
    """A row for each key, and for each key of those that hold a mapping."""
    for key, value in sorted(mapping.items()):
        if depth and value and isinstance(value, dict):
            yield from ((f"{key}.{inner}", text) for inner, text in _settings(value, depth - 1))
        else:
            yield (
                key,
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True),
            )
