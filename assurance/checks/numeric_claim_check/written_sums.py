"""Arithmetic that an answer writes out, such as "2 × $35 × 4", evaluated on its own figures."""

import re
from collections.abc import Iterator, Sequence

from assurance.checks.numeric_claim_check.arithmetic import Derivation
from assurance.text.figures.facts import SourceFigure

_OPERATOR = re.compile(
    r"[^\d=()]{0,14}?(?:(?P<times>[×*]|\bx\b)|(?P<plus>\+)|(?P<minus> - )|(?P<over>÷| / ))[^\d=()]{0,8}"
)
_SIGNS = {"times": "×", "plus": "+", "minus": "-", "over": "/"}


def written_sums(sentence: str, operands: Sequence[SourceFigure | None]) -> Iterator[Derivation]:
    """Each run of supported figures with an operator between neighbours. None stands for any other figure."""
    sentence = sentence.replace("**", "  ")
    run: list[SourceFigure] = []
    signs: list[str] = []
    for operand in (*operands, None):
        gap = sentence[run[-1].figure.end : operand.figure.start] if run and operand else ""
        if operand and (found := _OPERATOR.fullmatch(gap)):
            run.append(operand)
            signs.append(_SIGNS[found.lastgroup or ""])
            continue
        if signs and all(one.figure.value for one in run):
            yield _evaluated(run, signs)
        run, signs = [operand] if operand else [], []


def _evaluated(run: list[SourceFigure], signs: list[str]) -> Derivation:
    values = [one.figure.value / (100 if one.figure.unit.dimension == "share" else 1) for one in run]
    addends = values[:1]
    for sign, value in zip(signs, values[1:], strict=True):
        if sign in "+-":
            addends.append(value if sign == "+" else -value)
        else:
            addends[-1] *= value if sign == "×" else 1 / value
    formula = "{0}" + "".join(f" {sign} {{{number}}}" for number, sign in enumerate(signs, 1))
    return Derivation(sum(addends), formula, tuple(run))
