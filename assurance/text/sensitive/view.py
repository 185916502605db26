"""Text as its reader will see it: escapes undone, invisible characters gone, digits plain."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable

from assurance.model.results import Span
from assurance.text.normalize import fold

_INVISIBLE = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u20e3\ufe00-\ufe0f\ufeff"
_HIDDEN = re.compile(f"[{_INVISIBLE}]")
# Several backslashes, because JSON is often a string inside other JSON.
# The pattern opens with a set of characters, since `re` then skips quickly to the next of them.
_ESCAPE = re.compile(
    rf"[\\%&{_INVISIBLE}](?:"
    r"(?<=\\)\\{0,7}(?:u[dD][89abAB][0-9a-fA-F]{2}\\{1,8}u[0-9a-fA-F]{4}|u[0-9a-fA-F]{4}|[-nrtbf\"/_.@])"
    r"|(?<=%)(?:2[026BbDdFf]|3[AaDd]|40|0[Aa])|(?<=&)(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,6});"
    r"|(?<![\\%&]))"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": " ", "f": " "}
_OTHER_DIGIT = re.compile(r"[^\D0-9]")

INLINE_TAG = r"</?(?:b|strong|i|em|u|code|span|mark)(?: [^<>]*)?>"
_MARK = rf"(?:\*{{1,3}}|__?|`|{INLINE_TAG})"
_MARKS = re.compile(_MARK)
_SEPARATOR = "[-–. ]{1,3}"
# Stars with no separator beside them mask or multiply.
_GAP = rf"(?:{_MARK}{_SEPARATOR}{_MARK}?|{_SEPARATOR}{_MARK}|(?:{INLINE_TAG}){{1,2}})"
_MARKED_GAP = re.compile(rf"(?<=[0-9]){_GAP}(?=[0-9])")
MARKUP_CUE = rf"[0-9]{{2}}{_GAP}[0-9]{{2}}"


def _decode(escape: str) -> str:
    if escape[0] == "%":
        return chr(int(escape[1:], 16))
    if escape[0] == "&":
        return html.unescape(escape)
    body = escape.replace("\\", "")
    if body[0] == "u":
        return bytes.fromhex(body.replace("u", "")).decode("utf-16-be", "replace")
    return _CONTROLS.get(body, body)


class _Rewritten:
    """A rewritten text. Search in `text`, and map a span back with `original`."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Each offset in `_here` (in `text`) matches the offset at that index in `_there` (in the original).
        self._here, self._there = [0], [0]

    def _rewrite(self, pattern: re.Pattern[str], plain_form: Callable[[str], str]) -> None:
        def replace(match: re.Match[str]) -> str:
            plain = plain_form(match[0])
            self._here.append(self._here[-1] + match.start() - self._there[-1] + len(plain))
            self._there.append(match.end())
            return plain

        self.text = pattern.sub(replace, self.text)

    def original(self, span: Span) -> Span:
        return self._offset(span[0]), self._offset(span[1])

    def _offset(self, offset: int) -> int:
        index = bisect_right(self._here, offset) - 1
        return self._there[index] + offset - self._here[index]


class PlainText(_Rewritten):
    """The text with escapes undone, invisible characters gone and digits plain."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if "\\" in text or "%" in text or "&" in text or (not text.isascii() and _HIDDEN.search(text)):
            self._rewrite(_ESCAPE, lambda escape: _HIDDEN.sub("", _decode(escape)))
        if not self.text.isascii():
            self.text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), fold(self.text))


class Unmarked(_Rewritten):
    """The text without the emphasis and inline tags that stand between the digits of a number."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._rewrite(_MARKED_GAP, lambda gap: _MARKS.sub("", gap))
