"""Text as its reader will see it: escapes undone, invisible characters gone, digits plain."""

import html
import re
import unicodedata
from bisect import bisect_right

from assurance.model.results import Span
from assurance.text.normalize import fold

_INVISIBLE = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u20e3\ufe00-\ufe0f\ufeff"
_HIDDEN = re.compile(f"[{_INVISIBLE}]")
# Several backslashes, because JSON is often a string inside other JSON.
_ESCAPE = re.compile(
    r"\\{1,8}(?:u[dD][89abAB][0-9a-fA-F]{2}\\{1,8}u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4}|[-nrtbf\"/_.@])"
    r"|%(?:2[026BbDdFf]|3[AaDd]|40|0[Aa])|&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,6});"
    f"|[{_INVISIBLE}]"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": " ", "f": " "}
_OTHER_DIGIT = re.compile(r"[^\D0-9]")


def _decode(escape: str) -> str:
    if escape[0] == "%":
        return chr(int(escape[1:], 16))
    if escape[0] == "&":
        return html.unescape(escape)
    body = escape.replace("\\", "")
    if body[0] == "u":
        return bytes.fromhex(body.replace("u", "")).decode("utf-16-be", "replace")
    return _CONTROLS.get(body, body)


class View:
    """`text` is what to search; `original` maps a span of it back."""

    def __init__(self, text: str) -> None:
        # From each offset of `_here` on, the view runs level with the original from `_there`.
        self._here, self._there = [0], [0]
        if "\\" in text or "%" in text or "&" in text or (not text.isascii() and _HIDDEN.search(text)):
            text = _ESCAPE.sub(self._replace, text)
        if not text.isascii():
            text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), fold(text))
        self.text = text

    def _replace(self, escape: re.Match[str]) -> str:
        plain = _HIDDEN.sub("", _decode(escape[0]))
        self._here.append(self._here[-1] + escape.start() - self._there[-1] + len(plain))
        self._there.append(escape.end())
        return plain

    def original(self, span: Span) -> Span:
        return self._offset(span[0]), self._offset(span[1])

    def _offset(self, offset: int) -> int:
        at = bisect_right(self._here, offset) - 1
        return self._there[at] + offset - self._here[at]
