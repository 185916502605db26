"""What to ask a verifier about an answer, if anything."""

from collections.abc import Iterator

from assurance.checks.approved_wording import without_approved_wording
from assurance.checks.base import CheckContext
from assurance.checks.copied import is_copied
from assurance.checks.earlier_results import without_unrelated_results
from assurance.checks.firm_rules import conditions
from assurance.checks.segmentation import Statement, answer_sentences
from assurance.model.item import Item
from assurance.model.verification import EvidenceText, VerificationRequest
from assurance.text.agreement import agreement, proposal_in
from assurance.text.normalize import fold
from assurance.text.sentence_kinds import kinds_of
from assurance.text.words import terms

_SURELY_NO_CLAIM = 0.97
_FEW_TERMS = 3


def request_for(context: CheckContext, *, with_claims: bool = True) -> VerificationRequest | None:
    """Build the request. Return None if no claim and no condition of a rule needs a judgement."""
    item, rule_conditions = context.item, conditions(context)
    claims = _claims(without_approved_wording(context)) if with_claims else ()
    if not (claims or rule_conditions):
        return None
    return VerificationRequest(
        question=item.question or "",
        answer=item.content,
        claims=claims,
        evidence=tuple(evidence for evidence in oldest_first(item) if evidence.text.strip()),
        conditions=rule_conditions,
    )


def _claims(context: CheckContext) -> tuple[str, ...]:
    """Return the sentences to judge, or none if the answer only copies its sources or claims nothing.

    If any sentence needs a judgement, the questions and offers that could contain a claim are judged too.
    """
    context = context.cached(without_unrelated_results) or context
    item = context.item
    is_yes_or_no = proposal_in(fold(item.question or "")) is not None
    not_copied = [
        sentence for sentence in context.cached(answer_sentences) if not is_copied(context, sentence)
    ]
    needed = {
        sentence.span
        for sentence in not_copied
        if sentence.is_claim or (is_yes_or_no and agreement(sentence.whole))
    }
    if not needed:
        return ()
    return tuple(
        item.content[slice(*sentence.span)]
        for sentence in not_copied
        if sentence.span in needed or _may_hide_a_claim(sentence)
    )


def _may_hide_a_claim(sentence: Statement) -> bool:
    text = sentence.whole
    is_long = len(terms(text)) > _FEW_TERMS and not text.startswith("|")
    return any(map(str.isdigit, text)) or (is_long and kinds_of(text).none < _SURELY_NO_CLAIM)


def oldest_first(item: Item) -> Iterator[EvidenceText]:
    """Yield the instruction, the sources that no call returned, then the conversation with its results."""
    parts = item.conversation_evidence
    returned: dict[int | None, list[EvidenceText]] = {part.number: [] for part in parts}
    returned[None] = []
    for source in item.sources:
        number = source.call_number if source.call_number in returned else None
        returned[number].append(EvidenceText(kind="source", text=source.text))
    yield from (EvidenceText(kind=part.kind, text=part.text) for part in parts if part.kind == "instruction")
    yield from returned.pop(None)
    if item.question and all(part.kind != "user" for part in parts):
        yield EvidenceText(kind="user", text=item.question)
    for part in parts:
        if part.kind != "instruction":
            yield EvidenceText(kind=part.kind, text=part.wording)
            yield from returned.pop(part.number, ())
