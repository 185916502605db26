"""Words that tell how a figure is meant. All are matched against lower case."""

import re
from enum import Flag, auto

from assurance.languages import CHINESE, ENGLISH, LANGUAGES
from assurance.text.figures import Bound
from assurance.text.figures.lexicon import any_of
from assurance.text.words import inflections


def _in_every_form(side: str) -> str:
    words = ENGLISH.table("meanings.opposites")[side]
    return any_of({form for word in words for form in inflections(word)})


_MOVES = {"falls": _in_every_form("direction-fall"), "rises": _in_every_form("direction-rise")}


def _cue(key: str) -> re.Pattern[str]:
    return re.compile(LANGUAGES.pattern_at_word_start(key, **_MOVES))


FALL = _cue("cues.fall")
RISE = _cue("cues.rise")
LOSS = _cue("cues.loss")
GAIN = _cue("cues.gain")
SIGNED_CHANGE = _cue("cues.signed_change")
NEGATED_BOUND = _cue("cues.negated_bound")

# The next four patterns end where the figure begins.
MOVED = re.compile(LANGUAGES.pattern("cues.moved", **_MOVES))
MOVED_FROM = re.compile(LANGUAGES.pattern("cues.moved_from"))
COUNTED_BY = re.compile(f"/|{LANGUAGES.pattern_at_word_start('cues.counted_by')}")
DENIED = re.compile(f"(?:{LANGUAGES.pattern('cues.denied')})(?: [a-z]+){{0,2}} ?$")
END_OF_MOVE = re.compile(
    f"(?:({LANGUAGES.pattern('cues.move_from')})|{LANGUAGES.pattern('cues.move_to')}) ?$"
)
ENDING = re.compile(
    f"(?:{LANGUAGES.pattern('cues.last_digits')})(?:[a-z *:]|{CHINESE.pattern('cues.copula')}){{0,8}}$"
)

SUPPOSING = _cue("cues.supposing")
ADDRESSING = _cue("cues.addressing")
ASSERTING = _cue("cues.asserting")
ASKS_PERMISSION = _cue("cues.asks_permission")
PERIOD_WORDS = _cue("cues.period_words")
YOUR_NUMBER = _cue("cues.your_number")
OWN_CASE = _cue("cues.own_case")
DOUBTING = _cue("cues.doubting")

_PERIODS = re.compile(LANGUAGES.pattern("cues.periods"))
_PERIOD_OF = LANGUAGES.meanings("cues.period_names")


def periods(text: str) -> set[str]:
    """Return the periods, such as month or year, for which `text` gives a rate or fee."""
    return {_PERIOD_OF[match[match.lastindex or 0]] for match in _PERIODS.finditer(text)}


_LIMIT = re.compile(LANGUAGES.pattern("cues.limit"))


def limit(text: str) -> Bound:
    """Return the bound that a nearby word such as "minimum" or "maximum" puts on a figure."""
    bounds = {Bound.AT_LEAST if match.lastindex else Bound.AT_MOST for match in _LIMIT.finditer(text)}
    return bounds.pop() if len(bounds) == 1 else Bound.EXACT


class Operation(Flag):
    CHANGE = auto()
    MEAN = auto()
    SUM = auto()
    RATIO = auto()
    PRODUCT = auto()


_NAMED = {
    Operation.CHANGE: _cue("cues.names_change"),
    Operation.MEAN: _cue("cues.names_mean"),
    Operation.SUM: _cue("cues.names_sum"),
    Operation.RATIO: re.compile(f"% of|{LANGUAGES.pattern_at_word_start('cues.names_ratio')}"),
}
_HINTED = {
    Operation.CHANGE: _cue("cues.hints_change"),
    Operation.SUM: _cue("cues.hints_sum"),
    Operation.RATIO: _cue("cues.hints_ratio"),
    Operation.PRODUCT: _cue("cues.hints_product"),
}


def named_operations(text: str) -> Operation:
    """Return the operations that `text` names explicitly."""
    return Operation(sum(operation.value for operation, cue in _NAMED.items() if cue.search(text)))


def hinted_operations(text: str) -> Operation:
    return Operation(sum(operation.value for operation, cue in _HINTED.items() if cue.search(text)))


def names_interest(text: str) -> bool:
    """Return whether the text mentions interest, which is calculated over a term and may compound."""
    return bool(_INTEREST.search(text.lower()))


_INTEREST = _cue("cues.interest")


def speaks_of_arithmetic(text: str) -> bool:
    operations = named_operations(text) | hinted_operations(text)
    return "=" in text or bool(operations & (Operation.SUM | Operation.CHANGE))
