"""One spelling for characters that people write in several ways.

Folding keeps the length, so an offset into the folded text is an offset into the original.
"""

_SAME = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
_SAME |= dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000), ord(" "))
_SAME |= dict.fromkeys((0x2010, 0x2011, 0x2012, 0x2212), ord("-"))
_SAME |= {0x2018: ord("'"), 0x2019: ord("'"), 0x201C: ord('"'), 0x201D: ord('"')}


def fold(text: str) -> str:
    """Plain digits, letters, spaces, hyphens and quotation marks. Letter case is kept."""
    return text if text.isascii() else text.translate(_SAME)
