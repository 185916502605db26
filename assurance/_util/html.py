"""What every HTML page is made with, so that users' text stays text in all of them."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Controls and bidirectional overrides, by which a text could show other words than it holds.

A bundle's page is verified by rendering it again, so a change here needs a new `bundle.FORMAT`.
"""


def spell_out_unsafe(html: str) -> str:
    return UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", html)


def escaping_environment(**options: Any) -> "Environment":
    """Whatever a template prints is escaped, and a name that it lacks is an error."""
    from jinja2 import Environment, StrictUndefined

    return Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, **options
    )
