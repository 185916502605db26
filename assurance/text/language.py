"""Which language a user writes in, and whether the checks can read a text. They read English and Chinese."""

import re
from collections.abc import Sequence

from assurance.languages import CHINESE
from assurance.text.sentence_kinds import known_words
from assurance.text.words import has_han, terms

_OTHER_SCRIPT = re.compile(r"[^\W\d_a-zA-ZÀ-ɏḀ-ỿ㐀-鿿]")
_LETTER = re.compile(r"[^\W\d_]")
_KANA = re.compile("[ぁ-ん]")
_LOWER_CASE_WORD = re.compile(r"[^\w'./@-]([a-zß-ɏḀ-ỿ]{2,}+)(?![\w'/@-])")
"""It takes the character before the word, so a text needs a space before it."""
_NOT_FOR_THE_DETECTOR = re.compile(r"[^\w .,']|\b[^\W\d_]*+[\d_]\w*")
_LATIN_WORD = re.compile(r"(?<![\w@.-])[A-Za-z][a-z]*(?![\w@])", re.ASCII)
_CHINESE_GRAMMAR = re.compile(CHINESE.pattern("words.grammar"))
_TELLING_WORDS = 4
_MAX_CHARS = 1_000
_CODES = "af bs ca cs da de es et fi fr hr hu id is it lt lv ms nl no pl pt ro sk sl sq sr sv sw tl tr vi"
_WIDELY_WRITTEN = frozenset(_CODES.split())
"""Languages in Latin letters. When the detector names a rarer one, the words are nearly always English."""


def is_readable(sentence: str) -> bool:
    """Return whether the checks can read the sentence.

    A foreign name or term in an English or Chinese sentence does not make it unreadable.
    """
    sentence = sentence[:_MAX_CHARS]
    if not sentence.isascii():
        other = len(_OTHER_SCRIPT.findall(sentence))
        if len(_KANA.findall(sentence)) > 1 or (other > 1 and 3 * other > len(_LETTER.findall(sentence))):
            return False
    ordinary = _LOWER_CASE_WORD.findall(f" {sentence}")
    if 3 * sum(map(known_words().__contains__, ordinary)) >= 2 * len(ordinary):
        return True
    return _detected(sentence) not in _WIDELY_WRITTEN


def _detected(text: str) -> str:
    import pycld2

    _, _, languages = pycld2.detect(_NOT_FOR_THE_DETECTOR.sub(" ", text), bestEffort=True)
    return str(languages[0][1])


def language_of(messages: Sequence[str]) -> str:
    """Return the language code, such as `en` or `zh`, of the latest message that shows a language.

    An "OK", a name or a number shows none. The default is `en`.
    """
    for message in reversed(messages):
        text = message[:_MAX_CHARS]
        if not is_readable(text):
            return _detected(text)
        # Either language may borrow the other's names, but not its grammar.
        latin = _LATIN_WORD.findall(text)
        has_english_grammar = len(latin) > 1 and not all(map(terms, latin))
        if has_han(text) and (_CHINESE_GRAMMAR.search(text) or not has_english_grammar):
            return "zh"
        if has_english_grammar or len(latin) >= _TELLING_WORDS:
            break
    return "en"
