"""Find the fields to which a later call has given a new value."""

from collections.abc import Mapping, Sequence

from assurance._util.cache import bounded_cache
from assurance._util.json import strings
from assurance.checks.evidence import RecordedCall
from assurance.checks.records.fields import ID, RecordField, SourceFields
from assurance.languages import LANGUAGES
from assurance.text.effects import effects_of_tool
from assurance.text.identifiers import spelling

_NAMING_WORDS = LANGUAGES.words("fields.names_record")
_OF_ANY_AGE = frozenset(LANGUAGES.words("fields.new_value"))
_BALANCES = frozenset(LANGUAGES.words("fields.balance"))
"""Words for a balance. A record has one balance, whatever name each tool gives it."""
_MAX_FIELDS = 200


def replacement_of(
    position: int, field: RecordField, sources: Mapping[int, SourceFields], calls: Sequence[RecordedCall]
) -> tuple[int, RecordField] | None:
    """Return the source position and the field in which a later call gives this field another value.

    The later record must have the same ids. The result of a change that was made in this turn is taken
    to be about whatever the answer reports.
    """
    call_index = next((index for index, call in enumerate(calls) if position in call.results), None)
    if call_index is None:
        return None
    key, first, ours = _plain_key(field.key), calls[call_index].part, None
    for call in reversed(calls[call_index + 1 :]):
        is_read = effects_of_tool(call.part.tool) is None
        is_same_read = is_read and (call.part.tool, call.part.args) == (first.tool, first.args)
        is_change = call.is_of_this_turn and not is_read
        for index in call.results if call.part.outcome in ("succeeded", "pending") else ():
            newer = []
            for other in _under_key(sources[index], key) if index in sources else ():
                ours = _names(sources[position], field, calls[call_index]) if ours is None else ours
                theirs = _names(sources[index], other, call)
                is_whole = not (field.record or other.record) and (is_same_read or key == "balance")
                has_same_ids = ours == theirs or (key == "balance" and not ours.isdisjoint(theirs))
                if (is_change and not other.record) or (has_same_ids if ours and theirs else is_whole):
                    newer.append(other)
            if newer:
                return None if any(other.values & field.values for other in newer) else (index, newer[0])
    return None


@bounded_cache(100_000)
def _plain_key(key: str) -> str:
    kept_words = [word for word in key.split() if word not in _OF_ANY_AGE]
    return "balance" if _BALANCES.intersection(kept_words[-1:]) else " ".join(kept_words)


def _under_key(source: SourceFields, key: str) -> list[RecordField]:
    return [
        field
        for name, fields in source.by_key.items()
        if _plain_key(name) == key
        for field in fields[:_MAX_FIELDS]
    ]


def _names(source: SourceFields, field: RecordField, call: RecordedCall) -> set[str]:
    """Return the ids and names of the field's record and of its outer records.

    For the top record, the call's arguments are included.
    """
    around = (
        source.by_record.get(field.record[:depth], [])[:_MAX_FIELDS] for depth in range(len(field.record) + 1)
    )
    names = {
        spelling(str(other.leaf.value))
        for fields in around
        for other in fields
        if other is not field and _is_naming(other)
    }
    if not field.record:
        names.update(
            spelling(text) for text in strings(call.part.args) if not names or any(map(str.isdigit, text))
        )
    return names


def _is_naming(field: RecordField) -> bool:
    return field.key.rpartition(" ")[2] in _NAMING_WORDS or any(value[0] == ID for value in field.values)
