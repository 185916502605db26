"""Find a sensitive value again, where a text repeats it without the label that made it a hit."""

import re
from collections.abc import Iterable, Iterator

from assurance.text.sensitive.accounts import digits_of
from assurance.text.sensitive.hit import Hit, follows
from assurance.text.sensitive.values import Shape, shape_of
from assurance.text.sensitive.view import View

_NUMBER = re.compile(r"[0-9](?:[-\s._–—]{0,3}[0-9]){7,}+")
_COMMON_NUMBER = re.compile(r"(?:19|20)[0-9]{2}|[0-9]+00")
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9$€£¥]|[0-9][-.,/:])\Z")
_JOINED_AFTER = re.compile(r"[A-Za-z0-9%]|[-.,/:][0-9]")
MAX_KNOWN_SECRETS = 1000


def _is_distinctive(secret: str) -> bool:
    """Words never are. Else a user could take "declined" out of a source by calling it a password."""
    if (shape := shape_of(secret)) is Shape.DIGITS:
        return len(secret) >= 4 and not _COMMON_NUMBER.fullmatch(secret)
    return len(secret) >= 6 and shape not in (Shape.WORDS, Shape.NOTHING)


class KnownValues:
    """The sensitive values of one item or one turn."""

    def __init__(self) -> None:
        self._numbers: dict[str, str] = {}
        self._secrets: dict[str, None] = {}

    def __bool__(self) -> bool:
        return bool(self._numbers or self._secrets)

    def learn(self, text: str, hits: Iterable[Hit]) -> None:
        for kind, span, _ in hits:
            value = View(text[slice(*span)]).text
            if kind in ("card", "national_id"):
                self._numbers[digits_of(value)] = kind
            elif kind == "secret" and len(self._secrets) < MAX_KNOWN_SECRETS and _is_distinctive(value):
                self._secrets[value] = None

    def find(self, text: str) -> Iterator[Hit]:
        """No hit is certain, since the text itself does not say what the value is."""
        if not self:
            return
        view = View(text)
        for run in _NUMBER.finditer(view.text) if self._numbers else ():
            if kind := self._numbers.get(digits_of(run[0])):
                yield Hit(kind, view.original(run.span()))
        for secret in self._secrets:
            start = -1
            while (start := view.text.find(secret, start + 1)) >= 0:
                end = start + len(secret)
                if not follows(_JOINED_BEFORE, view.text, start, 2) and not _JOINED_AFTER.match(
                    view.text, end
                ):
                    yield Hit("secret", view.original((start, end)))
