"""An item's evidence by kind, read once for all the checks. Use `context.cached` to get it.

Sources and the instruction can support any fact, and are cut into passages here. The user's words support
only what repeats them, and a call supports only a report of what it did.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from assurance._util.cache import bounded_cache
from assurance._util.json import as_text
from assurance.checks.base import CheckContext
from assurance.languages import LANGUAGES
from assurance.model.evidence import ConversationPart, Source, outcome_of_call
from assurance.model.fields import ALREADY_READ
from assurance.model.results import Passage, Span
from assurance.text.effects import effects_of_tool
from assurance.text.json_leaves import Leaf, key_words, leaves
from assurance.text.markup import without_html
from assurance.text.normalize import fold
from assurance.text.sentences import sentences, unwrapped
from assurance.text.words import compounds, terms, words

MAX_FIELD_CHARS = 80
"""The longest JSON string that is read as a field. A longer string is read as prose."""
MAX_USER_CHARS = 8_000
"""How much of the user's latest text is read. Earlier text supports nothing."""
_NEAREST_KEYS = 6
_VALUE_CHARS = 6
_FIELD_CHARS = 8
"""The number of characters of prose that take as much memory as one field."""
_QUERY_KEYS = frozenset(LANGUAGES.words("fields.query"))
"""Keys whose field in a result only repeats the request, even if the call is not known."""
_NO_TEXT = Source()
SPEAKS_OF_THE_PAST = re.compile(f"→|{LANGUAGES.pattern('records.past')}", re.IGNORECASE)
"""Words about the past. An answer with such a word may give a value that has since been replaced."""


class SourcePassage(NamedTuple):
    """A sentence of a source or the instruction, or one value of a JSON source under its keys."""

    source: int
    span: Span
    text: str
    terms: frozenset[str]
    leaf: Leaf | None = None

    @property
    def place(self) -> Passage:
        return Passage(source=self.source, span=self.span)


_ReadSource = tuple[list[Leaf] | None, list[SourcePassage]]


class RecordedCall(NamedTuple):
    part: ConversationPart
    is_of_this_turn: bool
    results: tuple[int, ...] = ()
    """The positions of the sources that it returned."""


def documents(context: CheckContext) -> list[Source]:
    """Return the evidence that can support a fact, at the positions that `Item.evidence_text` uses.

    All other evidence has an empty text in this list.
    """
    sources = [*context.item.sources, *map(_as_document, context.item.conversation_evidence)]
    if context.item.conversation_evidence and not SPEAKS_OF_THE_PAST.search(context.item.content):
        for position in _replaced_results(context.cached(calls)):
            sources[position] = _NO_TEXT
    return sources


def _replaced_results(recorded_calls: list[RecordedCall]) -> Iterator[int]:
    """Yield the source positions of each read-only call whose result a later, identical call replaced."""
    later = set()
    for call in reversed(recorded_calls):
        request = call.part.tool, as_text(call.part.args)
        if request in later:
            yield from call.results
        elif not effects_of_tool(call.part.tool) and call.part.outcome != "not_run":
            later.add(request)


def _as_document(part: ConversationPart) -> Source:
    """Return the part as a source. A call that had its effect supports its arguments, such as a payee."""
    is_effect = part.outcome in ("succeeded", "pending") and effects_of_tool(part.tool)
    if not (is_effect or part.kind == "instruction"):
        return _NO_TEXT
    # Labels such as a class or a date count only on a real source, so they are not read.
    fields = {"text": part.wording, "call": part.number if is_effect else None}
    return Source.model_validate(fields, context=ALREADY_READ)


def is_conversation(context: CheckContext) -> bool:
    """Return whether the answer is an agent's turn in a conversation, not a reply to a single question."""
    kinds = [part.kind for part in context.item.conversation_evidence]
    return "instruction" in kinds or kinds.count("user") > 1


def user_messages(context: CheckContext) -> list[str]:
    """Return the user's latest messages, folded, oldest first. The last message is the question."""
    messages = [part.text for part in context.item.conversation_evidence if part.kind == "user"]
    if (question := context.item.question) and messages[-1:] != [question]:
        messages.append(question)
    kept, room = [], MAX_USER_CHARS
    for text in reversed(messages):
        if room > 0:
            kept.append(fold(text[-room:]))
            room -= len(text)
    return kept[::-1]


def calls(context: CheckContext) -> list[RecordedCall]:
    """Return the conversation's calls, oldest first. If it has none, return the `steps` with a result."""
    item = context.item
    parts = item.conversation_evidence
    asked_at = max((index for index, part in enumerate(parts) if part.kind == "user"), default=-1)
    returned: dict[int | None, list[int]] = {}
    for position, source in enumerate(item.sources):
        if (number := source.call_number) is not None:
            returned.setdefault(number, []).append(position)
    recorded_calls = [
        RecordedCall(part, index > asked_at, tuple(returned.get(part.number, ())))
        for index, part in enumerate(parts)
        if part.kind == "call"
    ]
    for step in () if recorded_calls else item.steps:
        if step.tool and step.result is not None:
            outcome = outcome_of_call(step.tool, step.args, step.result)
            part = ConversationPart(kind="call", tool=step.tool, args=step.args, outcome=outcome)
            recorded_calls.append(RecordedCall(part, True))
    return recorded_calls


def source_leaves(context: CheckContext) -> list[list[Leaf] | None]:
    """Return each source's JSON values, or None for a source that is not JSON."""
    return [values for values, _ in context.cached(_sources)]


def passages(context: CheckContext) -> list[SourcePassage]:
    """Return the passages of every source, in order."""
    all_passages: list[SourcePassage] = []
    for position, (_, read) in enumerate(context.cached(_sources)):
        all_passages += (
            [SourcePassage(position, span, text, own, leaf) for _, span, text, own, leaf in read]
            if position
            else read
        )
    return all_passages


def _sources(context: CheckContext) -> list[_ReadSource]:
    read = [_read_source(source.text) for source in context.cached(documents)]
    for position, part in enumerate(context.item.conversation_evidence, len(context.item.sources)):
        if part.kind == "call" and (values := read[position][0]):
            kept = [leaf for leaf in values if leaf.path != ("outcome",) and not _is_free_text(leaf, context)]
            read[position] = kept, list(chain.from_iterable(map(_leaf_passages, kept)))
    return read


def _is_free_text(leaf: Leaf, context: CheckContext) -> bool:
    """Return whether an argument is the model's own prose, such as a note.

    An address that the user typed is not such prose.
    """
    if not isinstance(leaf.value, str) or (len(words(leaf.value)) <= 1 and len(leaf.value) <= _VALUE_CHARS):
        return False
    is_one_value = leaf.value.isascii() and " " not in leaf.value
    return not is_one_value and not context.cached(_user_words).issuperset(
        words(leaf.value) + terms(leaf.value)
    )


def _user_words(context: CheckContext) -> set[str]:
    text = " ".join(context.cached(user_messages))
    return {*words(text), *terms(text)}


def _size(text: str, read: _ReadSource) -> int:
    """Estimate a source's size in the cache. Each JSON value, however short, repeats its keys and path."""
    fields = (
        len(passage.text) + len(passage.leaf.path) + _FIELD_CHARS for passage in read[1] if passage.leaf
    )
    return len(text) + sum(fields) if read[0] else len(text)


@bounded_cache(750_000, _size)
def _read_source(text: str) -> _ReadSource:
    """Read a text as if it were an item's first source.

    The result is cached, since a page serves many answers, and a tool's result serves every later turn.
    The cache has room for all the results that a session recalls.
    """
    values = leaves(text)
    values = values and [leaf for leaf in values if key_words(str(leaf.path[-1])) not in _QUERY_KEYS]
    return values, _prose(text) if values is None else list(chain.from_iterable(map(_leaf_passages, values)))


def _prose(text: str) -> list[SourcePassage]:
    text = unwrapped(without_html(text))
    return [
        SourcePassage(0, span, sentence := text[span[0] : span[1]], frozenset(terms(sentence)))
        for span in sentences(text)
    ]


def _leaf_passages(leaf: Leaf) -> list[SourcePassage]:
    keys, key_terms = _read_keys(leaf.path[-_NEAREST_KEYS:])
    start, end = leaf.span
    if not isinstance(leaf.value, str):
        return [SourcePassage(0, (leaf.start, end), keys, key_terms, leaf)]
    if len(leaf.value) <= MAX_FIELD_CHARS:
        passage_terms = key_terms.union(terms(leaf.value))
        return [SourcePassage(0, (leaf.start, end), f"{keys}: {leaf.value}", passage_terms, leaf)]
    # Escapes shift the offsets within a string. A passage then points at the whole string.
    exact = end - start == len(leaf.value)
    return [
        SourcePassage(0, (leaf.start, start), keys, key_terms),
        *(
            SourcePassage(0, (start + first, start + last) if exact else leaf.span, text, passage_terms)
            for _, (first, last), text, passage_terms, _ in _prose(leaf.value)
        ),
    ]


@bounded_cache(200_000, lambda path, _: len(str(path)))
def _read_keys(path: tuple[str | int, ...]) -> tuple[str, frozenset[str]]:
    """Return the keys as a phrase, and its terms. `TakeOut` and `e_mail` may each be one word in prose."""
    phrase = " ".join(key_words(key) for key in path if isinstance(key, str))
    return phrase, frozenset(terms(phrase)).union(compounds(phrase))
