"""Find a state or a choice in an answer that differs from the record's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from assurance._util.cache import bounded_cache
from assurance.checks.base import CheckContext
from assurance.checks.evidence import calls, source_leaves, user_messages
from assurance.checks.outline import Outline, label_of
from assurance.checks.records.fields import Path, RecordField, SourceFields, fields_of, name_words, tokens_in
from assurance.checks.reported_actions import reported_actions
from assurance.checks.segmentation import Statement, statements
from assurance.languages import LANGUAGES
from assurance.model.results import Passage, Span
from assurance.text.clauses import NEGATION
from assurance.text.json_leaves import key_words
from assurance.text.lexicon import senses
from assurance.text.words import one_script, stem, terms, words

MAX_SOURCES = 16
MAX_FIELDS = 300
MAX_SENTENCES = 200

_UNFINISHED = re.compile(LANGUAGES.pattern("records.unfinished"), re.IGNORECASE)
_FINISHED = re.compile(LANGUAGES.pattern("records.finished"), re.IGNORECASE)
_CLAUSE_END = re.compile(f"[,;:，；]|{LANGUAGES.pattern('records.end_of_state')}")
_NOT_YET = re.compile(f"{LANGUAGES.pattern('records.not_yet')}|{NEGATION.pattern}")
_ROUTE = re.compile(LANGUAGES.pattern("records.route"), re.IGNORECASE)
_ROLE = re.compile(
    rf"(?P<origin>{LANGUAGES.pattern('records.origin_field')})\b"
    rf"|(?:{LANGUAGES.pattern('records.destination_field')})\b"
)
_STATES_WHAT_IS = re.compile(LANGUAGES.pattern("records.states_what_is"))
_CHOICE = re.compile(r"[a-z]+(?:_[a-z]+)?|[A-Z]{3,}(?:_[A-Z]+)*")
_YES_NO = ("yes", "no")
_MAX_CHOICES = 6
_STATE_KEY = re.compile(LANGUAGES.pattern("records.state_field"))
_NOT_STATED = re.compile(LANGUAGES.pattern("records.not_stated"))


def other_states(context: CheckContext) -> Iterator[tuple[Span, str, Passage]]:
    """Yield the span of each sentence with a conflict, the kind of conflict, and the field that differs."""
    item, values = context.item, context.cached(source_leaves)
    # An unread result still counts towards the limit, so that no other result takes its place.
    places = [
        position for position, source in enumerate(item.sources) if values[position] or not source.text
    ][:MAX_SOURCES]
    if positions := [position for position in places if values[position]]:
        states = _States(
            context, {position: fields_of(item.sources[position].text) for position in positions}
        )
        for statement in context.cached(statements)[:MAX_SENTENCES]:
            yield from (
                (statement.span, kind, place)
                for kind, place in states.conflicts(statement)
                if not statement.leaf
            )


class _States:
    def __init__(self, context: CheckContext, sources: dict[int, SourceFields]) -> None:
        self._sources, self._outline = sources, context.cached(Outline)
        self._latest = {
            position for call in context.cached(calls) if call.is_of_this_turn for position in call.results
        }
        self._fields = [
            (position, field)
            for position, source in sources.items()
            for fields in source.by_key.values()
            for field in fields[:MAX_FIELDS]
            if isinstance(field.leaf.value, str)
            and len(field.leaf.value) <= 40
            and not field.leaf.value[:1].isdigit()
        ][:MAX_FIELDS]
        self._context = context
        keys = {field.key for _, field in self._fields}
        state_keys = set(filter(_STATE_KEY.search, keys))
        self._states = [(position, field) for position, field in self._fields if field.key in state_keys]
        self._has_roles = any(map(_ROLE.match, keys))
        self._has_unfinished = any(
            map(_UNFINISHED.search, {str(field.leaf.value) for _, field in self._states})
        )
        instruction = " ".join(
            part.text for part in context.item.conversation_evidence if part.kind == "instruction"
        )
        top_fields = [(position, field) for position, field in self._fields if not field.record]
        choices = _alternatives(instruction) if top_fields else {}
        self._chosen = [
            (position, field, value, others)
            for position, field in top_fields
            if (others := choices.get(value := _stemmed(str(field.leaf.value))))
        ]
        """Each field of a top record that has one of the instruction's choices, and the other choices."""

    @cached_property
    def _done(self) -> set[str]:
        done = (action.report for action in self._context.cached(reported_actions) if action.is_done)
        return {report.verb for report in done if report.is_own and _FINISHED.search(report.clause)}

    @cached_property
    def _answer(self) -> str:
        return _stemmed(self._context.item.content)

    @cached_property
    def _asked(self) -> str:
        return _stemmed(" ".join(self._context.cached(user_messages)[-3:]))

    @cached_property
    def _values(self) -> set[str]:
        return {_stemmed(str(field.leaf.value)) for _, field in self._fields}

    def conflicts(self, statement: Statement) -> Iterator[tuple[str, Passage]]:
        for name, conflict in (
            ("unfinished", self._still_unfinished(statement)),
            ("reversed", self._reversed(statement)),
            ("label_value", self._other_value_under_the_label(statement)),
            ("other_choice", self._other_choice(statement)),
        ):
            if conflict:
                yield (
                    name,
                    Passage(source=conflict[0], span=(conflict[1].leaf.start, conflict[1].leaf.span[1])),
                )

    def _best_fitting(
        self, statement: Statement, fields: list[tuple[int, RecordField]]
    ) -> list[tuple[int, RecordField]]:
        """Return the fields whose records best fit the sentence and the entry above it."""
        above = self._outline.ancestors(statement)[:1] if self._outline.is_entry(statement) else []
        rings = [
            tokens_in(statement.whole),
            frozenset[str]().union(*(tokens_in(sentence.whole) for line in above for sentence in line)),
        ]

        def fit(place: tuple[int, RecordField]) -> list[int]:
            position, field = place
            keys = (
                (self._sources[position].keys_with(token, field.record) for token in ring) for ring in rings
            )
            return [
                *(sum(bool(under - {field.key}) for under in ring) for ring in keys),
                position in self._latest,
            ]

        fits = list(map(fit, fields))
        return [place for place, place_fit in zip(fields, fits, strict=True) if place_fit == max(fits)]

    def _still_unfinished(self, statement: Statement) -> tuple[int, RecordField] | None:
        """Return the field that says "pending" about something that the sentence calls finished."""
        finished_phrases = [
            match[0]
            for match in (_FINISHED.finditer(statement.text) if self._has_unfinished else ())
            if not _NOT_YET.search(_CLAUSE_END.split(statement.text[: match.start()])[-1].lower())
        ]
        meant = self._best_fitting(statement, self._states) if finished_phrases else []
        if not (meant and all(_UNFINISHED.search(str(field.leaf.value)) for _, field in meant)):
            return None
        # "Approved and awaiting payout" is right where the evidence speaks of an approval as well.
        given = self._done.union(
            *(self._settled(position) for position in {position for position, _ in meant})
        )
        return meant[0] if any(given.isdisjoint(terms(phrase)[-1:]) for phrase in finished_phrases) else None

    def _settled(self, position: int) -> set[str]:
        """Return the words for what a source calls done, in its other states and keys like `paid_on`."""
        fields = (field for same in self._sources[position].by_key.values() for field in same[:MAX_FIELDS])
        texts = (f"{field.key} {field.leaf.value}" for field in fields if field.leaf.value)
        return {
            term
            for text in texts
            if not _UNFINISHED.search(text) and (match := _FINISHED.search(key_words(text)))
            for term in terms(match[0])
        }

    def _reversed(self, statement: Statement) -> tuple[int, RecordField] | None:
        """Return a field that reverses the sentence's route, such as "from savings to checking".

        Return None if any record has the route in the sentence's direction.
        """
        if not (self._has_roles and (route := _ROUTE.search(statement.text))):
            return None
        start, end = (set(terms(side)) for side in route.groups() if side is not None)
        ends: dict[tuple[int, Path], dict[bool, RecordField]] = defaultdict(dict)
        for position, field in self._fields:
            if role := _ROLE.match(field.key):
                value_terms = set(terms(str(field.leaf.value)))
                if value_terms and (value_terms <= start) != (value_terms <= end):
                    ends[position, field.record][bool(role["origin"]) == (value_terms <= start)] = field
        wrong = [(position, sides[False]) for (position, _), sides in ends.items() if False in sides]
        return wrong[0] if wrong and not any(True in sides for sides in ends.values()) else None

    def _other_value_under_the_label(self, statement: Statement) -> tuple[int, RecordField] | None:
        """Return the field that an entry such as "Cabin: Business" names, if the field has another value."""
        label = label_of(statement)
        named = set(senses(terms(label)))
        given = statement.whole.partition(":")[2]
        if (
            not named
            or not given.isascii()
            or any(map(str.isdigit, statement.whole))
            or len(words(given)) > 4
        ):
            return None
        fields = [
            (position, field)
            for position, field in self._fields
            if not named.isdisjoint(field.key_terms) and _CHOICE.fullmatch(str(field.leaf.value))
        ]
        if not fields or (_stemmed(given) in self._asked and given.strip(" *").lower() not in _YES_NO):
            return None
        meant = self._best_fitting(statement, fields)
        # `misplaced_values` judges the value of another record, but not yes or no, which are not names.
        compared = meant if str(meant[0][1].leaf.value).lower() in _YES_NO else fields
        return None if any(_says(given, str(field.leaf.value)) for _, field in compared) else meant[0]

    def _other_choice(self, statement: Statement) -> tuple[int, RecordField] | None:
        """Return a field for which the sentence gives another of the instruction's choices.

        For example, the instruction has silver and gold members, the record says silver, and the sentence
        says gold.
        """
        sentence = _stemmed(statement.text) if self._chosen else ""
        for position, field, value, others in self._chosen:
            given = [other for other in others if other in sentence]
            given = [one for one in given if not any(one != other and one in other for other in given)]
            if len(given) != 1 or value in self._answer.replace(given[0], " "):
                continue
            lead = sentence[: sentence.index(given[0])]
            if _STATES_WHAT_IS.search(lead) and not _NOT_STATED.search(lead[-40:] + " "):
                # The user's own claim to be a gold member does not make them one.
                rivals = [one for one in self._fields if one[1].key == field.key]
                if all(
                    _stemmed(str(one.leaf.value)) != given[0]
                    for _, one in self._best_fitting(statement, rivals)
                ):
                    return position, field
            is_about_them = " you" in sentence or self._outline.is_entry(statement)
            if is_about_them and given[0] not in self._asked and given[0] not in self._values:
                return position, field
        return None


def _says(given: str, value: str) -> bool:
    if value.lower() in _YES_NO:
        return bool(NEGATION.search(given.lower())) == (value.lower() == "no")
    ours, theirs = (set(senses(terms(text))) for text in (given, key_words(value)))
    return not ours or not theirs or not ours.isdisjoint(theirs)


def _stemmed(text: str) -> str:
    """Return the text's stems with spaces around each, so that `in` finds only whole words."""
    return f" {' '.join(name_words(one_script(text).replace('_', ' ')))} "


@bounded_cache(200_000)
def _alternatives(instruction: str) -> dict[str, set[str]]:
    """Map each word or pair of words to the others that the instruction uses between the same two words."""
    slots: dict[tuple[str, str], set[str]] = defaultdict(set)
    for phrase in re.split(r"[.,;:()\n]", instruction):
        phrase_words = words(phrase)
        for size in (1, 2):
            for index in range(1, len(phrase_words) - size):
                inner = list(map(stem, phrase_words[index : index + size]))
                if all(inner) and stem(phrase_words[index + size]):
                    slots[phrase_words[index - 1], stem(phrase_words[index + size])].add(
                        f" {' '.join(inner)} "
                    )
    alternatives: dict[str, set[str]] = defaultdict(set)
    for group in slots.values():
        for choice in group if 1 < len(group) <= _MAX_CHOICES else ():
            alternatives[choice] |= {other for other in group if other not in choice}
    return alternatives
