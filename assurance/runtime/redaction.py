"""Keep sensitive data, and the text of answers that were not released, out of values of any shape."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from assurance._util.json import as_text, spelt, strings, try_parse_json
from assurance.checks import sensitive_data
from assurance.policy.model import Policy
from assurance.runtime.inner_replies import WithheldReplies
from assurance.text.sensitive import Hit, redact
from assurance.text.sensitive.repeats import KnownValues

APART = "\n,x,\n"
"""A separator that keeps the end of one value and the start of the next from reading as one number."""
_SHORTEST_QUOTED, _SHORTEST_EXCERPT = 12, 24
"""The shortest quote and excerpt that count as copies. A shorter match is probably chance."""


def pieces(value: Any, key: str = "") -> Iterator[str]:
    """Yield each key of a plain value, and each text or number with its label. No hit spans two pieces."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield name
            yield from pieces(inner, sensitive_data.label_of(name, value))
    elif isinstance(value, list):
        for inner in value:
            yield from pieces(inner, key)
    elif (text := spelt(value)) is not None:
        yield sensitive_data.under_key(key, text)


class Masker:
    """Masks sensitive data and stopped texts in plain values. It never changes a value in place."""

    def __init__(self, policy: Policy) -> None:
        self._settings = policy.sensitive_data
        self._withheld: dict[str, tuple[str, bool]] = {}
        self.known, self.replies = KnownValues(), WithheldReplies()
        self.released: set[str] = set()
        """Texts that are never replaced, even as excerpts. A repair may be an excerpt of its draft."""

    def learn(self, value: Any) -> None:
        """Remember the sensitive data in this value, so that every later repeat of it is a hit."""
        for piece in pieces(value):
            self.known.learn(piece, sensitive_data.certain_hits("", piece, self._settings))

    def hits(self, text: str, key: str = "") -> list[Hit]:
        """Return the hits to mask in a text that has this key, with the repeats of learnt values."""
        return [*self.stated_hits(text, key), *self.known.find(text)]

    def stated_hits(self, text: str, key: str) -> list[Hit]:
        """Return the hits that the text or its key shows to be sensitive. Uncertain hits are left out."""
        return sensitive_data.certain_hits(key, text, self._settings)

    def mask(self, value: Any, key: str = "", *, repeats: bool = True) -> Any:
        """Replace each hit by its kind. With `repeats`, replace learnt values too."""
        mask = partial(self.mask, repeats=repeats)
        if isinstance(value, dict):
            return {
                mask(name): mask(inner, sensitive_data.label_of(name, value)) for name, inner in value.items()
            }
        if isinstance(value, list):
            return [mask(inner, key) for inner in value]
        if (text := spelt(value)) is None:
            return value
        hits = self.hits(text, key) if repeats else self.stated_hits(text, key)
        return redact(text, hits) if hits else value

    def withhold(self, text: str, notice: str, *, excerpts: bool = True) -> None:
        """Make `unquote` replace this text with `notice`, and also each long value in it if it is JSON.

        Pass `excerpts=False` for a thought, because it quotes data that the app goes on to store.
        """
        parsed = try_parse_json(text)
        values = (string for string in strings(parsed) if len(string) >= _SHORTEST_EXCERPT)
        self._withheld |= {string.strip(): (notice, excerpts) for string in (text, as_text(parsed), *values)}

    def unquote(self, value: Any) -> Any:
        """Return the value with the notice in place of each string that copies a text given to `withhold`."""
        if not self._withheld:
            return value
        if isinstance(value, dict | list | str) and (spelling := as_text(value).strip()) in self.released:
            return value
        if isinstance(value, dict | list) and (whole := self._withheld.get(spelling)):
            return whole[0]
        if isinstance(value, dict):
            return {key: self.unquote(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.unquote(inner) for inner in value]
        if isinstance(value, str):
            for text, (notice, excerpts) in self._withheld.items():
                if copies(value, text, excerpts=excerpts):
                    return notice
        return value

    def cleanse(self, error: BaseException) -> bool:
        """Mask an exception and its causes in place, to keep their types. Return whether that was enough."""
        chain, clean = [error], True
        for link in chain:
            grouped = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
            chain += [
                cause
                for cause in (link.__cause__, link.__context__, *grouped)
                if cause and cause not in chain
            ]
            if (message := str(link)) != (masked := self._cleansed(message)):
                link.args = (masked,)
                clean &= (message := str(link)) == self._cleansed(message)
        return clean

    def _cleansed(self, message: str) -> Any:
        return self.mask(self.replies.hide(self.unquote(message)))


def copies(value: str, text: str, *, excerpts: bool = True) -> bool:
    """Return whether `value` equals `text`, quotes it (plain or escaped), or is an excerpt of it."""
    value = value.strip()
    if len(text) < _SHORTEST_QUOTED:
        return value == text
    # Only a value as long as the text can quote it, and escaping a long text for each value is slow.
    spellings = (
        ()
        if len(value) < len(text)
        else (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], repr(text)[1:-1])
    )
    cut = value.rstrip(".…")
    is_excerpt = len(cut) >= _SHORTEST_EXCERPT and (cut in text if excerpts else text.startswith(cut))
    return is_excerpt or any(spelling in value for spelling in spellings)
