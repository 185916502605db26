"""The sensitive values that a user has typed in a session, so that a repeat with no label is masked too.

No store has the values, and a whole fingerprint would reveal a PIN to the holder of the signing key. So a
stored message has only a hint of each value: its length, and one character of its fingerprint. With these, a
process that did not see the value finds every repeat, and mistakes one in 64 other values of that length.
"""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from assurance.checks.sensitive_data import Settings, certain_hits
from assurance.errors import LedgerError
from assurance.ledger import Ledger
from assurance.ledger.fingerprints import fingerprinter
from assurance.model.entries.operation import KeyEntry
from assurance.text.sensitive import Hit, PlainText
from assurance.text.sensitive.accounts import digits_of
from assurance.text.sensitive.repeats import KnownValues
from assurance.text.sensitive.replies import requested

MAX_HINTS = 16
"""How many of a session's latest hints are used."""
_HINT = re.compile(r"([1-9][0-9]{0,2}):(.?)")
_IN_GROUPS = re.compile(r"[0-9]+(?:[- ][0-9]+)+")


class Hinter:
    """Makes and follows the hints of one session. It may read the ledger, so keep it off the event loop."""

    def __init__(self, ledger: Ledger, session: str) -> None:
        self._ledger, self._session = ledger, session

    @cached_property
    def _key(self) -> tuple[Callable[[str], str], str]:
        """The function that gives a fingerprint, and the time since which its key has been in use."""
        try:
            with self._ledger.read() as view:
                fingerprint = fingerprinter(self._ledger, view, f"typed value in {self._session}")
                return fingerprint, view.every(KeyEntry)[-1].time
        except LedgerError:
            return lambda _: "", ""

    def _hint(self, value: str) -> tuple[str, str]:
        """Return the value's length and its mark. The mark is empty if the ledger cannot be read."""
        value = digits_of(value) if _IN_GROUPS.fullmatch(value) else value
        return str(len(value)), b64encode(bytes.fromhex(self._key[0](value)))[:1].decode()

    def hint(self, text: str, hit: Hit) -> str:
        value = PlainText(text[slice(*hit.span)]).text
        return ":".join(self._hint(digits_of(value) if hit.kind == "national_id" else value))

    def find(self, text: str, hints: Iterable[str], since: str) -> Iterator[Hit]:
        """Yield each value in the text that fits one of the hints. `since` is the time of the oldest hint.

        The length alone decides if a mark is missing, or may have been made with an earlier key.
        """
        view = PlainText(text)
        for length, mark in (match.groups() for match in map(_HINT.fullmatch, hints) if match):
            for form in (f"[!-~]{{{length}}}", f"[0-9](?:[- ]?[0-9]){{{int(length) - 1}}}"):
                # A password may begin or end with any mark, so candidates overlap.
                for candidate in re.finditer(rf"(?<![A-Za-z0-9])(?=({form})(?![A-Za-z0-9]))", view.text):
                    theirs = self._hint(candidate[1])[1]
                    if theirs == mark or not (theirs and mark) or since < self._key[1]:
                        yield Hit("secret", view.original(candidate.span(1)))


@dataclass
class TypedValues:
    """What one process knows of one session."""

    values: KnownValues = field(default_factory=KnownValues)
    hints: Counter[str] = field(default_factory=Counter)
    """The hints that this process gave to the session's store. Two values may have the same hint."""

    def unknown(self, hints: list[str]) -> list[str]:
        """Return those of the session's stored hints that are of values which this process did not see."""
        return list(Counter(reversed(hints)) - self.hints)[:MAX_HINTS]

    def read(self, text: str, request: str, hinted: Iterable[Hit], settings: Settings) -> list[Hit]:
        """Learn a message's sensitive values, and return the hits that only its session shows.

        `request` is the agent's last text, and `hinted` are the values that fit an unknown hint.
        """
        self.values.learn(text, hinted)
        hits = [*requested(request, text), *self.values.find(text)]
        self.values.learn(text, [*hits, *certain_hits("", text, settings)])
        return hits

    def hints_to_store(self, texts: list[str], hinter: Hinter) -> list[str]:
        """Return the hints of the values in a message that was read. A card number is found without one."""
        found = ((text, hit) for text in texts for hit in self.values.find(text))
        hints = sorted({hinter.hint(text, hit) for text, hit in found if hit.kind != "card"})
        self.hints.update(hints)
        return hints
