"""What to ask a verifier about an answer, if anything."""

from assurance.checks.base import CheckContext
from assurance.checks.segmentation import statements
from assurance.model.verification import EvidenceText, VerificationRequest


def request_for(case: CheckContext) -> VerificationRequest | None:
    """The request, not yet masked. None if no sentence of the answer needs a judgement."""
    item = case.item
    claims = tuple(item.content[slice(*statement.span)] for statement in case.cached(statements))
    if not claims:
        return None
    evidence = [EvidenceText(kind=part.kind, text=part.wording) for part in item.conversation_evidence]
    evidence += [EvidenceText(kind="source", text=source.text) for source in item.sources]
    return VerificationRequest(
        question=item.question or "", answer=item.content, claims=claims, evidence=tuple(evidence)
    )
