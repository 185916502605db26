"""The sensitive values that a user has typed in a session, so that a repeat with no label is masked too.

No store has the values, and a whole fingerprint would reveal a PIN to the holder of the signing key. So a
stored message has only a hint of each value: its length, and one character of its fingerprint. With these, a
process that did not see the value finds every repeat, and mistakes one in 64 other values of that length.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from assurance.checks.sensitive_data import Settings, certain_hits
from assurance.errors import LedgerError
from assurance.ledger import Ledger
from assurance.ledger.fingerprints import fingerprinter
from assurance.text.sensitive import Hit, PlainText
from assurance.text.sensitive.accounts import digits_of
from assurance.text.sensitive.repeats import KnownValues
from assurance.text.sensitive.replies import requested

MAX_HINTS = 16
"""How many of a session's latest hints are used."""
_HINT = re.compile(r"([1-9][0-9]{0,2}):(.?)")


class Hinter:
    """Makes and follows the hints of one session. It may read the ledger, so keep it off the event loop."""

    def __init__(self, ledger: Ledger, session: str) -> None:
        self._ledger, self._session = ledger, session

    @cached_property
    def _fingerprint(self) -> Callable[[str], str]:
        try:
            with self._ledger.read() as view:
                return fingerprinter(self._ledger, view, f"typed value in {self._session}")
        except LedgerError:
            return lambda _: ""  # Every value of the same length then matches.

    def _mark(self, value: str) -> str:
        return b64encode(bytes.fromhex(self._fingerprint(value)))[:1].decode()

    def hint(self, text: str, hit: Hit) -> str:
        value = PlainText(text[slice(*hit.span)]).text
        value = digits_of(value) if hit.kind == "national_id" else value
        return f"{len(value)}:{self._mark(value)}"

    def find(self, text: str, hints: Iterable[str]) -> Iterator[Hit]:
        """Yield each value in the text that fits one of the hints."""
        view = PlainText(text)
        for length, mark in (match.groups() for match in map(_HINT.fullmatch, hints) if match):
            # A password may begin or end with any mark, so candidates overlap.
            candidates = re.finditer(rf"(?<![A-Za-z0-9])(?=([!-~]{{{length}}})(?![A-Za-z0-9]))", view.text)
            for candidate in candidates:
                if (theirs := self._mark(candidate[1])) == mark or not (theirs and mark):
                    yield Hit("secret", view.original(candidate.span(1)))


@dataclass
class TypedValues:
    """What one process knows of one session."""

    values: KnownValues = field(default_factory=KnownValues)
    hints: set[str] = field(default_factory=set)
    """The hints that this process gave to the session's store."""

    def unknown(self, hints: list[str]) -> list[str]:
        """Return those of the session's stored hints that are of values which this process did not see."""
        return [hint for hint in dict.fromkeys(reversed(hints)) if hint not in self.hints][:MAX_HINTS]

    def read(self, text: str, request: str, hinted: Iterable[Hit], settings: Settings) -> list[Hit]:
        """Learn a message's sensitive values, and return the hits that only its session shows.

        `request` is the agent's last text, and `hinted` are the values that fit an unknown hint.
        """
        self.values.learn(text, hinted)
        hits = [*requested(request, text), *self.values.find(text)]
        self.values.learn(text, [*hits, *certain_hits("", text, settings)])
        return hits

    def hints_to_store(self, text: str, hinter: Hinter) -> list[str]:
        """Return the hints of the values in a message that was read. A card number is found without one."""
        hints = sorted({hinter.hint(text, hit) for hit in self.values.find(text) if hit.kind != "card"})
        self.hints.update(hints)
        return hints
