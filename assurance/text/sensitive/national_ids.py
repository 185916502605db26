"""Taiwan's citizen and resident numbers, and US Social Security numbers."""

import re
from collections.abc import Iterator

from assurance.text.sensitive.hit import OTHER_LABEL, Hit, follows

_TAIWAN = re.compile(r"(?<![A-Za-z0-9])(?:ID)?([A-Za-z][- ]?[1289A-Da-d](?:[- ]?[0-9]){8})(?![A-Za-z0-9])")
_TAIWAN_WORD = re.compile(
    r"身[分份]|居留|[證证]字?[號号]|(?<![a-z])(?:id|arc|aprc|identity|identification|resident)(?![a-z])",
    re.IGNORECASE,
)
_LETTERS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"
"""In the order of their codes, from 10."""
_WEIGHTS = (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1)

_SSN = re.compile(
    r"(?<![0-9])(?!000|666|9)[0-9]{3}([-–. ]?)(?!00)[0-9]{2}\1(?!0000)[0-9]{4}(?![A-Za-z0-9]|[-.][0-9])"
)
_SSN_WORD = re.compile(
    r"(?:(?<![a-z])(?:ssn|ss ?#)|social[ _]?security[ _]?(?:number|no|card|#|(?=:))"
    r"|社會安全號?碼|社会安全号?码)"
    r"[^0-9$]{0,30}\Z",
    re.IGNORECASE,
)
_JOINED = re.compile(r"[A-Za-z0-9]-?\Z")


def _taiwan_checksum(number: str) -> bool:
    # Resident numbers from before 2021 have a second letter, which counts as the last digit of its code.
    second = number[1] if number[1].isdigit() else _LETTERS.index(number[1])
    digits = f"{_LETTERS.index(number[0]) + 10}{second}{number[2:]}"
    return sum(int(digit) * weight for digit, weight in zip(digits, _WEIGHTS, strict=True)) % 10 == 0


def taiwan_ids(text: str) -> Iterator[Hit]:
    for match in _TAIWAN.finditer(text):
        number = match[1].upper().replace("-", "").replace(" ", "")
        if not _taiwan_checksum(number):
            continue
        unbroken = len(match[1]) == len(number)
        # Two letters and eight digits is also the shape of every Taiwanese invoice number.
        other = follows(OTHER_LABEL, text, match.start())
        if (unbroken and number[1].isdigit()) or (not other and follows(_TAIWAN_WORD, text, match.start())):
            yield Hit("national_id", match.span(1), certain=True)
        elif not other and match[1][0].isupper():
            yield Hit("national_id", match.span(1))


def social_security_numbers(text: str) -> Iterator[Hit]:
    """They have no checksum, so only the 3-2-4 hyphens or a label tell them from other numbers."""
    for match in _SSN.finditer(text):
        start = match.start()
        if follows(_SSN_WORD, text, start, 60) or (
            match[1] in ("-", "–")
            and not follows(_JOINED, text, start, 2)
            and not follows(OTHER_LABEL, text, start)
        ):
            yield Hit("national_id", match.span(), certain=True)
