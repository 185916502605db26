"""Find a sensitive value in a reply, where only the request before it says what the value is."""

import re
from collections.abc import Iterator

from assurance.languages import LANGUAGES
from assurance.text.sensitive import find_certain
from assurance.text.sensitive.hit import Hit, follows
from assurance.text.sensitive.labels import LabelledText
from assurance.text.sensitive.names import NAMES, NOT_SENSITIVE, SecretKind, names_in
from assurance.text.sensitive.values import Shape, shape_of
from assurance.text.sensitive.view import PlainText

_LABELS = {
    SecretKind.PASSWORD: "password",
    SecretKind.KEY: "API key",
    SecretKind.CODE: "security code",
    SecretKind.VAGUE_CODE: "security code",
    SecretKind.CARD: "card number",
    SecretKind.SSN: "SSN",
    SecretKind.TAIWAN_ID: "national ID",
}
_ASKS = re.compile(LANGUAGES.pattern("secrets.asks"), re.IGNORECASE)
_WARNS = re.compile(rf"(?:{LANGUAGES.pattern('secrets.warns')})[^.,;!?\n。]{{0,30}}\Z", re.IGNORECASE)
_OBJECT_END = re.compile(
    rf"[.?!](?!\S)|[?。]|\n(?!\s*[-*•0-9])|{LANGUAGES.pattern('secrets.object_end')}", re.IGNORECASE
)
_REFERS_BACK = re.compile(LANGUAGES.pattern("secrets.refers_back"), re.IGNORECASE)
_BARE_REQUEST = re.compile(
    r"(?:^|[.!?\n。]) ?((?:[^\s.!?。]{1,20} ){0,4}[^\s.!?。]{1,20}[?:]|[^.!?]{1,40} please\W?)\s*\Z"
)
_OPEN_CODE = re.compile(LANGUAGES.pattern("secrets.public_code_requested"), re.IGNORECASE)
_VALUES = (
    re.compile(r"[A-Za-z]?[0-9]+(?:[- .][0-9]+)+|(?<![!-~])[0-9]+(?=[!~:])(?!.[0-9])"),
    re.compile(r"[!-~]+"),
)
"""Digits in groups or before a mark that could also be part of a password, and any run of characters."""
_REACH = 2000
"""How many characters are read at the end of a request and at the start of a reply."""


def asked_for(request: str) -> set[SecretKind]:
    """Return the kinds of value that a request asks for.

    Only the verb's object counts, so "enter your postcode to reset your PIN" asks for no secret.
    """
    phrases = [bare[1] for bare in _BARE_REQUEST.finditer(request) if not _ASKS.search(bare[1])]
    for verb in _ASKS.finditer(request):
        if not follows(_WARNS, request, verb.start()):
            rest = request[verb.end() :]
            phrases.append(request if _REFERS_BACK.match(rest) else _OBJECT_END.split(rest, maxsplit=1)[0])
    kinds = {name.kind for phrase in phrases for name in names_in(phrase, NAMES)}
    return kinds - {SecretKind.VAGUE_CODE} if _OPEN_CODE.search(request) else kinds


def _values(reply: str) -> Iterator[tuple[int, str, Shape]]:
    """Yield the start, text and shape of each possible secret.

    Words are left out, since a reply may simply be "no" or "cancel".
    """
    source = LabelledText(reply)
    for match in (candidate for pattern in _VALUES for candidate in pattern.finditer(reply)):
        value = match[0].lstrip("\"'`(").rstrip("\"'`).,;?")
        start, shape = match.start() + match[0].find(value), shape_of(value)
        if shape not in (Shape.WORDS, Shape.NOTHING) and (
            source.kind_at((start, start + len(value))) not in NOT_SENSITIVE
        ):
            yield start, value, shape


def requested(request: str, reply: str) -> Iterator[Hit]:
    """Yield the values in `reply` that would be certain hits with the label that `request` asks for."""
    if not (kinds := asked_for(PlainText(request[-_REACH:]).text) & _LABELS.keys()):
        return
    view = PlainText(reply[:_REACH])
    values = list(_values(view.text))
    has_password = any(shape is not Shape.DIGITS for _, _, shape in values)
    for kind in sorted(kinds):
        label = f"My {_LABELS[kind]} is "
        for start, value, shape in values:
            # Digits beside a password are another answer, such as a postcode.
            if not (kind is SecretKind.PASSWORD and shape is Shape.DIGITS and has_password):
                for hit in find_certain(label + value):
                    yield hit._replace(span=view.original((start, start + len(value))))
