"""Write to a terminal or a pipe. Users' text stays text: it cannot move the cursor or reorder a line."""

import re
import shlex
import sys
from collections.abc import Iterable

import click

# Control characters but tab and line feed, bidirectional overrides, and what cannot be encoded.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """The text with each unsafe character spelt out as JSON would."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(text: str = "") -> None:
    click.echo(safe(text))


def complain(text: str) -> None:
    click.echo(safe(text), err=True)


def print_json(*values: object) -> None:
    """A line for each value, in UTF-8 whatever the locale."""
    from pydantic_core import to_json

    lines = b"".join(to_json(value, inf_nan_mode="null") + b"\n" for value in values)
    sys.stdout.buffer.write(lines if lines.isascii() else safe(lines.decode()).encode())
    sys.stdout.buffer.flush()


def command_line(words: Iterable[str], ledger: str | None) -> str:
    """A command that the user can paste. A database URL may hold a password, so it is not repeated."""
    line = shlex.join(["assure", *words])
    return f"{line} --ledger {'URL' if '://' in ledger else shlex.quote(ledger)}" if ledger else line
