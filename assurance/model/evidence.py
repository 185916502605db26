"""The evidence for an answer: its sources, and the instruction, messages and calls of its conversation."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationInfo,
    model_validator,
)

from assurance._util.json import as_text, strings
from assurance.model.fields import (
    ALREADY_READ,
    MAX_ANSWER_CHARS,
    MAX_SOURCE_CHARS,
    ClassName,
    InputModel,
    OptionalDay,
    json_to_text,
    normalize_keyword,
    whole_number,
)
from assurance.model.source_labels import OTHER_NAMES, WITHDRAWN, Labels, with_labels
from assurance.model.tool_outcome import Outcome, outcome_of
from assurance.model.tool_results import documents_in


class Source(InputModel):
    """A document or a tool's result that may support an answer.

    Labels in its other keys and inside its text, such as a data class or a date, count as its own;
    `assurance.model.source_labels` reads them.

    Raises:
        pydantic.ValidationError: A field is misspelt, too long or of the wrong type.
    """

    id: Annotated[str, BeforeValidator(whole_number)] = ""
    """The name by which citation marks refer to it. The default is its position, from 1."""
    text: Annotated[str, BeforeValidator(json_to_text)] = Field("", max_length=MAX_SOURCE_CHARS)
    """The content. A JSON object or array is kept as JSON text."""
    uri: str | None = None
    """Its address. It is recorded, and never fetched."""
    title: str | None = None
    fetched_at: OptionalDay = None
    """The day on which it was retrieved. Its age is counted from this day."""
    data_class: ClassName = None
    """Its data class. An item is as strict as its strictest source."""

    @model_validator(mode="before")
    @classmethod
    def _read_labels(cls, data: Any, info: ValidationInfo) -> Any:
        return with_labels(data) if isinstance(data, dict) and info.context != ALREADY_READ else data

    @property
    def other_names(self) -> tuple[str, ...]:
        """The ids and addresses of the documents that this source contains or is a part of."""
        names = (self.model_extra or {}).get(OTHER_NAMES)
        return tuple(map(str, names)) if isinstance(names, list) else ()

    def is_marked_withdrawn(self, day: date) -> bool:
        """Return whether the source's own labels say that it is withdrawn or expired on this day."""
        mark = (self.model_extra or {}).get(WITHDRAWN)
        return isinstance(mark, str) and mark <= day.isoformat()

    @property
    def call_number(self) -> int | None:
        """The `number` of the call that returned this source, or None. A later call has a higher number."""
        number = (self.model_extra or {}).get("call")
        return number if type(number) is int else None


class ConversationPart(InputModel):
    """Evidence other than a source: the agent's instruction, a message of the user, or a tool call."""

    model_config = ConfigDict(extra="forbid")

    kind: Annotated[
        Literal["instruction", "user", "call"],
        BeforeValidator(lambda kind: normalize_keyword(kind).lower() if isinstance(kind, str) else kind),
    ]
    text: str = Field("", max_length=MAX_ANSWER_CHARS)
    tool: str = ""
    args: JsonValue = None
    outcome: Outcome | None = None
    number: int | None = None
    """The number that links a call to the sources that it returned; see `Source.call_number`."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "call" and not (self.tool and self.outcome):
            raise ValueError("a call needs `tool`, and either `result` or `outcome`")
        return self

    @property
    def wording(self) -> str:
        """The part as one text, which a finding or a verifier can quote."""
        if self.kind != "call":
            return self.text
        return as_text({"call": self.tool, "outcome": self.outcome, "with": self.args or {}})


def outcome_of_call(tool: str, args: Any, result: Any) -> Outcome:
    """Return a call's outcome. An argument such as `"action": "cancel"` shows its purpose."""
    return outcome_of(result, " ".join([tool, *(word for word in strings(args) if word.isalpha())]))


def sources_in(
    result: Any, call: ConversationPart, data_class: str | None = None, fetched_at: date | None = None
) -> list[Source]:
    """Return the sources in a call's result. `data_class` is the tool's, and `fetched_at` the call's day.

    A document may state when it was retrieved. It may state a stricter class, but never a less strict one.
    """
    return [
        observed_source({"title": call.tool, "call": call.number} | fields, labels, data_class, fetched_at)
        for fields, labels in documents_in(call.tool, result, call.args, call.outcome or "succeeded")
    ]


def observed_source(
    fields: dict[str, Any], labels: Labels, data_class: str | None, fetched_at: date | None
) -> Source:
    """Return a source with this class and retrieval day, unless its own labels override them."""
    labels.classes.discard("PUBLIC")
    given = {"data_class": data_class, "fetched_at": None if labels.retrieved else fetched_at}
    text = fields["text"][:MAX_SOURCE_CHARS]
    return Source.model_validate(labels.applied_to(fields | given | {"text": text}), context=ALREADY_READ)


def with_results_as_sources(fields: dict[str, Any]) -> dict[str, Any]:
    """Turn each call's `result` into sources as the plugin does, with the latest turn's sources first."""
    parts, turns, question = [], list[list[Source]]([[]]), None
    for number, part in enumerate(fields["conversation_evidence"], 1):
        if isinstance(part, dict) and "result" in part:
            given = {key: value for key, value in part.items() if key != "result"}
            outcome = outcome_of_call(str(part.get("tool")), part.get("args"), part["result"])
            call = ConversationPart.model_validate({"outcome": outcome, "number": number} | given)
            turns[-1] += sources_in(part["result"], call)
            parts.append(call)
            continue
        parts.append(part := ConversationPart.model_validate(part))
        if part.kind == "user":
            turns.append([])
            question = part.text
    sources = [*(fields.get("sources") or ()), *(source for turn in reversed(turns) for source in turn)]
    return {"question": question} | fields | {"conversation_evidence": parts, "sources": sources}
