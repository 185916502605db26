"""The item: one answer, with the evidence that its producer offers for it."""

from collections import Counter
from collections.abc import Mapping
from string import ascii_lowercase
from typing import Any, Self

from pydantic import (
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from assurance.model.dates import moment_of
from assurance.model.evidence import ConversationPart, Source, with_results_as_sources
from assurance.model.fields import (
    ALREADY_READ,
    DATA_CLASSES,
    MAX_ANSWER_CHARS,
    MAX_CONVERSATION_PARTS,
    MAX_SOURCES,
    ClassName,
    InputModel,
    ItemId,
    OptionalDay,
)
from assurance.model.finish_reason import early_end_in, without_finish_reason
from assurance.model.masks import Masking
from assurance.model.source_labels import Labels, labels_in, with_labels_of_row


class NumericClaim(InputModel):
    """A figure of the answer and the figure of its source, both as the producer declares them."""

    claim: str = ""
    value: FiniteFloat
    source_value: FiniteFloat | None = None


class Claim(InputModel):
    """A statement of the answer, linked to the ids of the sources that support it."""

    id: str
    text: str = ""
    sources: tuple[str, ...] = ()


class Step(InputModel):
    """One tool call that the agent made before it answered."""

    tool: str
    args: JsonValue = None
    result: JsonValue = None

    @model_validator(mode="before")
    @classmethod
    def _read_labels(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or info.context == ALREADY_READ:
            return data
        classes = labels_in([data.get("result")]).classes
        return Labels(classes).applied_to(data)

    @property
    def stated_class(self) -> str:
        """The strictest class in the labels of the step's result, or PUBLIC."""
        stated = (self.model_extra or {}).get("data_class")
        return stated.strip().upper() if stated and isinstance(stated, str) else "PUBLIC"


class SourceGaps(InputModel):
    """Why expected sources were not read, as far as the caller knows. This can only add findings."""

    model_config = ConfigDict(extra="forbid")

    gone: tuple[str, ...] = ()
    ambiguous: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    unauthorized: tuple[str, ...] = ()
    truncated: bool = False
    """Whether the listing that gave `expected_sources` was capped."""


class Item(InputModel):
    """One answer with its evidence and labels. This is what the checks read.

    Build one with `Item.model_validate(row)`. Only `id` and `content` are required. Other keys are kept,
    unless they look like a misspelling of a field. docs/reference/input.md gives the formats.

    Raises:
        pydantic.ValidationError: A field is missing, misspelt, too long or of the wrong type.
    """

    id: ItemId
    """Your own id for the answer. Another answer with the same id is a new version of it."""
    content: str = Field(max_length=MAX_ANSWER_CHARS)
    """The text of the answer."""
    question: str | None = Field(None, max_length=MAX_ANSWER_CHARS)
    """What the user asked."""
    sources: tuple[Source, ...] = Field((), max_length=MAX_SOURCES)
    """The documents and tool results that the answer is compared with."""
    conversation_evidence: tuple[ConversationPart, ...] = Field((), max_length=MAX_CONVERSATION_PARTS)
    """The instruction, the user's messages and the calls so far, oldest first."""
    data_class: ClassName = None
    """PUBLIC, INTERNAL or SENSITIVE. If neither the item nor the policy has one, the item is blocked."""
    operation: str = "answer"
    """What the answer does, by a name that the policy can prohibit or send to approval."""
    meta: JsonValue = None
    """Any labels of your own. No check reads them."""

    claimed_sources: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    source_fetched_at: Mapping[str, OptionalDay] = {}
    reference_date: OptionalDay = None
    numeric_claims: tuple[NumericClaim, ...] = ()

    requester: str | None = None
    audience: str | None = None
    destination: str | None = None
    region: str | None = None
    answered_at: JsonValue = None
    """When the answer was given. It is converted to ISO 8601."""

    expected_sources: tuple[str, ...] | None = None
    source_gaps: SourceGaps | None = None
    claims: tuple[Claim, ...] = ()
    steps: tuple[Step, ...] = ()
    usage: JsonValue = None
    provenance: JsonValue = None
    actions: tuple[dict[str, JsonValue], ...] | None = None

    _masking: Masking | None = PrivateAttr(None)

    @model_validator(mode="before")
    @classmethod
    def _read_results(cls, data: Any) -> Any:
        parts = data.get("conversation_evidence") if isinstance(data, dict) else None
        if isinstance(parts, list | tuple) and isinstance(data.get("sources") or (), list | tuple):
            is_raw = any(isinstance(part, dict) and "result" in part for part in parts)
            return with_results_as_sources(data) if is_raw or "question" not in data else data
        return data

    @field_validator("answered_at", mode="before")
    @classmethod
    def _read_time(cls, value: Any, info: ValidationInfo) -> Any:
        # A recorded item may be from a release in which this field could have any value.
        if info.context == ALREADY_READ:
            return value
        if (moment := moment_of(value)) is None and str(value).strip():
            raise ValueError("not a time; write it as 2026-12-31 or 2026-12-31T09:30+08:00")
        return moment

    def masking(self) -> Masking:
        """Return what was masked in the item, and where."""
        return self._masking or Masking()

    def with_masking(self, masking: Masking) -> Self:
        """Return a copy that carries this record of its masks."""
        copy = self.model_copy()
        copy._masking = masking
        return copy

    @model_validator(mode="before")
    @classmethod
    def _read_labels(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or info.context == ALREADY_READ or data.keys() <= _FIELDS:
            return data
        return with_labels_of_row(data, {key: data[key] for key in data.keys() - _FIELDS})

    @property
    def is_cut_off(self) -> bool:
        """Whether a `finish_reason`, in the item or its `provenance`, says that the model did not finish."""
        return bool(early_end_in(self.model_extra) or early_end_in(self.provenance))

    def reworded(self, content: str) -> "Item":
        """Return the item with a person's text as its answer, and without the model's `finish_reason`.

        Raises:
            pydantic.ValidationError: The text is too long.
        """
        fields = without_finish_reason(dict(self)) | {"provenance": without_finish_reason(self.provenance)}
        return Item.model_validate(fields | {"content": content})

    def evidence_text(self, position: int) -> str | None:
        """Return the text at this position, counting the sources and then `conversation_evidence`."""
        if 0 <= position < len(self.sources):
            return self.sources[position].text
        part_index = position - len(self.sources)
        parts = self.conversation_evidence
        return parts[part_index].wording if 0 <= part_index < len(parts) else None

    def evidence_name(self, position: int) -> str:
        """Return the name to show for the text at this position: a source's id, or the kind of evidence."""
        names = [*self.source_ids(), *(part.kind for part in self.conversation_evidence)]
        return names[position] if 0 <= position < len(names) else "?"

    def source_ids(self) -> list[str]:
        """Return each source's id, or its number from 1 if it has none."""
        return [source.id or str(number) for number, source in enumerate(self.sources, 1)]

    def source_labels(self) -> list[str]:
        """Return the ids to show. Sources that share an id become 1a, 1b and so on."""
        ids, seen, labels = self.source_ids(), Counter[str](), []
        shared = Counter(ids)
        for name in ids:
            rounds, letter = divmod(seen[name], len(ascii_lowercase))
            labels.append(name + ascii_lowercase[letter] * (rounds + 1) if shared[name] > 1 else name)
            seen[name] += 1
        return labels

    def strictest_class(self, default: str | None = None) -> str | None:
        """Return the strictest class of the item, its sources and its steps.

        Returns None if any class is missing or unknown.
        """
        item_class = self.data_class or default
        stated = {item_class, *(source.data_class or item_class for source in self.sources)}
        stated.update(step.stated_class for step in self.steps)
        if not stated.issubset(DATA_CLASSES):
            return None
        return next(name for name in reversed(DATA_CLASSES) if name in stated)


FIELD_NAMES = {
    name
    for model in (Item, Source, ConversationPart, SourceGaps, NumericClaim, Claim, Step)
    for name in model.model_fields
}
_FIELDS = frozenset(Item.model_fields)
