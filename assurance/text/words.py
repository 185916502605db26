"""The words of a text, in a form that survives inflection, letter case and Chinese script.

Chinese has no spaces, so its terms are the pairs of neighbouring characters. Figures are not terms:
they have too many spellings, and text/figures reads them.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from operator import add

import Stemmer

from assurance._util.cache import bounded_cache
from assurance.languages import CHINESE, ENGLISH, LANGUAGES
from assurance.text.normalize import fold

FIRST_HAN = chr(0x3400)
"""A term is Chinese if it sorts at or after this."""
HAN = re.compile(r"[㐀-鿿]+")

_STOP = frozenset(LANGUAGES.words("words.function_words"))
_BASE_FORM = dict(pair.split(":") for pair in ENGLISH.words("words.irregular_forms"))
_LEFT_BY_CONVERSION, _ITS_REPLACEMENT = CHINESE.words("words.same_after_conversion")
_VOWEL = re.compile("[aeiouy]")
_HAN_STOP = re.compile(CHINESE.pattern("words.function_characters"))
_SPACED = bytes(code if bytes([code]).isalnum() else ord(" ") for code in range(256)).lower()
NAME = re.compile(r"[A-Z](?<=[a-z,:|] .)\w+")
"""A capitalised word that does not open a sentence."""
_WORD = re.compile(r"[^\W_㐀-鿿]+")
_CONTRACTION = re.compile(ENGLISH.pattern("words.contraction"), re.IGNORECASE)


@bounded_cache(2_000_000)
def stem(word: str) -> str:
    """Return a word's stem, or the empty string for a word that is not a term."""
    if word in _STOP or word.removeprefix("x")[:1].isdigit():
        return ""
    bare = _BASE_FORM.get(word, word)
    if not word.isascii():
        bare = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    # A stemmer must not be shared between threads, and making one costs less than a lock.
    stemmed: str = Stemmer.Stemmer("english", 0).stemWord(bare)
    return stemmed


def inflections(word: str) -> set[str]:
    """Return the plural and verb forms of a lower-case English word, given any one of its forms.

    A stem alone would also join "secure" with "securities", and the endings alone "car" with "caring".
    """
    if word in _STOP or len(word) < 2:
        return {word}
    if not _VOWEL.search(word):
        return {word, f"{word}s", word.removesuffix("s") if len(word) > 2 else word}
    cut = [word.removesuffix(ending) for ending in ("s", "es", "ies", "ed", "ied", "ing")]
    guesses = {form for root in cut for form in (root, root[:-1], f"{root}e", f"{root}y")}
    roots = {word, _BASE_FORM.get(word, word), *(root for root in guesses if word in _regular_forms(root))}
    roots = {root for root in roots if stem(root) == stem(word)}
    regular = {form for root in roots for form in _regular_forms(root) if stem(form) == stem(word)}
    return roots | regular | {form for form, root in _BASE_FORM.items() if root in roots}


def _regular_forms(root: str) -> list[str]:
    shortened = {"e": ("ed", "ing"), "y": ("ies", "ied")}.get(root[-1:], ())
    endings = ("s", "es", "ed", "ing", f"{root[-1:]}ed", f"{root[-1:]}ing")
    return [*(root + ending for ending in endings), *(root[:-1] + ending for ending in shortened)]


@cache
def _converter(scheme: str) -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC(scheme).convert
    return convert


def has_han(text: str) -> bool:
    return not text.isascii() and HAN.search(text) is not None


def one_script(text: str) -> str:
    """Return `text` with its Chinese in Simplified characters, into which the Traditional ones merge."""
    return _simplified(text) if has_han(text) else text


@bounded_cache(200_000)
def _simplified(text: str) -> str:
    return _converter("t2s")(text.replace("\0", " ")).replace(_LEFT_BY_CONVERSION, _ITS_REPLACEMENT)


def in_each_script(text: str) -> list[str]:
    """Return `text` as it is, and with its Chinese in the other usual spellings, such as 台 and 臺."""
    if not has_han(text):
        return [text]
    simplified = one_script(text)
    written = [text, simplified, *(_converter(scheme)(simplified) for scheme in ("s2tw", "s2t"))]
    variants = CHINESE.words("words.variants")
    return list(
        dict.fromkeys([*written, *(form.replace(pair[0], pair[1]) for pair in variants for form in written)])
    )


def words(text: str) -> list[str]:
    """Return every word and run of digits outside Chinese, in lower case, with "n't" as "not"."""
    if not text.isascii():
        if not _WORD.search(text):
            return []
        text = fold(text)
    if "'" in text:
        text = _CONTRACTION.sub(" not", text)
    return (
        text.encode().translate(_SPACED).decode().split() if text.isascii() else _WORD.findall(text.lower())
    )


def terms(text: str) -> list[str]:
    """Return the stems of the content words, in order, then the terms of any Chinese."""
    result = list(filter(None, map(stem, words(text))))
    if not text.isascii() and has_han(text):
        runs = HAN.findall(_HAN_STOP.sub(" ", _simplified(text)))
        result += [run[start : start + 2] for run in runs for start in range(len(run) - 1 or 1)]
    return result


def listed_terms(key: str) -> frozenset[str]:
    """Return the terms of a word list, in every language."""
    return frozenset(terms(" ".join(LANGUAGES.words(key))))


def compounds(phrase: str) -> list[str]:
    """Return the terms that neighbouring words of the phrase would make if they were written as one word."""
    parts = words(phrase)
    return list(filter(None, map(stem, map(add, parts, parts[1:]))))
