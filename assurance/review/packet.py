"""Everything on record about one assessment: what `why` shows and what a reviewer decides on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from assurance.entries.assessment import ControlEvidence
from assurance.entries.base import Entry
from assurance.entries.operation import PolicyEntry
from assurance.entries.review import Verdict
from assurance.errors import TamperError
from assurance.item import Item
from assurance.ledger import View
from assurance.results import Finding, Passage
from assurance.rulings import RULES, Route

_OPERAND = re.compile(r"\{(\d+)\}")
_VERSION_KEYS = ("tier", "route", "policy_id", "decided_by", "policy_digest", "mode", "follows")


@dataclass(frozen=True)
class Packet:
    evidence: ControlEvidence
    item: Item
    policy: PolicyEntry
    status: str
    history: list[dict[str, Any]]
    """Every version of the item and all that was done about them, oldest first."""

    @property
    def notes(self) -> list[Finding]:
        results = self.evidence.required | self.evidence.advisory
        return [note for result in results.values() for note in result.notes]

    def quote(self, passage: Passage) -> str:
        """A user's check can point anywhere, so a place that does not exist quotes nothing."""
        if passage.span is None or not 0 <= passage.source < len(self.item.sources):
            return ""
        return self.item.sources[passage.source].text[slice(*passage.span)]

    def source_id(self, passage: Passage) -> str:
        return dict(enumerate(self.item.source_ids())).get(passage.source, "?")

    def arithmetic(self, finding: Finding) -> str | None:
        """The finding's formula with the sources' own figures in it."""
        formula = finding.formula
        if formula is None:
            return None
        quotes = {str(number): self.quote(passage) for number, passage in enumerate(finding.passages)}
        return _OPERAND.sub(lambda match: quotes.get(match[1], "?"), formula)

    def as_json(self) -> dict[str, Any]:
        evidence, item = self.evidence, self.item.model_dump(mode="json", exclude_defaults=True)
        return evidence.summary() | {
            "status": self.status,
            "time": evidence.time,
            "rule": RULES[evidence.policy_id].meaning,
            "question": self.item.question,
            "content": self.item.content,
            "sources": item.pop("sources", []),
            "item": {key: value for key, value in item.items() if key not in ("question", "content")},
            "notes": [
                note.model_dump(mode="json") | {"arithmetic": self.arithmetic(note)} for note in self.notes
            ],
            "policy": {"name": self.policy.name, "digest": self.policy.policy_digest, **self.policy.policy},
            "evidence_origin": evidence.evidence_origin,
            "trajectory": evidence.trajectory,
            "history": self.history,
            "evidence": evidence.as_json(),
        }


def read_packet(view: View, identifier: str) -> Packet:
    """By an assessment's id, or an item's for its latest version. The checkpoint vouches for all of it."""
    evidence = view.assessment(identifier)
    entries = view.find(Entry, "item_id", [evidence.item_id])
    digests = {entry.policy_digest for entry in entries if isinstance(entry, ControlEvidence)}
    policies = {digest: policy for digest in digests if (policy := view.policy(digest))}
    if len(policies) < len(digests):
        raise TamperError("a policy that this item was assessed under is gone; run `assure ledger verify`")
    view.authenticate([*entries, *policies.values()])
    history = list(_history(view, entries, policies))
    return Packet(
        evidence, view.item(evidence), policies[evidence.policy_digest], status_of(evidence, entries), history
    )


def status_of(evidence: ControlEvidence, entries: Sequence[Entry]) -> str:
    """RELEASED, BLOCKED, PENDING, APPROVED or REJECTED, given the entries about the assessment."""
    if evidence.released:
        return "RELEASED"
    if evidence.route is Route.BLOCK:
        return "BLOCKED"
    for entry in entries:
        if isinstance(entry, Verdict) and entry.assessment_id == evidence.assessment_id and entry.closes:
            return entry.decision
    return "PENDING"


def _history(
    view: View, entries: Sequence[Entry], policies: Mapping[str, PolicyEntry]
) -> Iterator[dict[str, Any]]:
    previous = None
    for entry in entries:
        fields = entry.as_json()
        if isinstance(entry, ControlEvidence):
            shown = {
                key: fields.get(key) for key in ("kind", "index", "time", "assessment_id", *_VERSION_KEYS)
            }
            yield shown | {"changed": list(_changes(previous, entry, policies)) if previous else []}
            previous = entry
        else:
            fields.pop("texts", None)
            yield fields | view.texts(entry)


def _changes(
    old: ControlEvidence, new: ControlEvidence, policies: Mapping[str, PolicyEntry]
) -> Iterator[str]:
    """What made `new` a new version."""
    roles = {role.partition(".")[0] for role in _differences(old.texts, new.texts)}
    yield from sorted({"source": "sources", "item": "other fields"}.get(role, role) for role in roles)
    before, after = policies[old.policy_digest].policy, policies[new.policy_digest].policy
    yield from (f"policy.{path}" for path in _differences(before, after))
    yield from (f"version of {name}" for name in _differences(old.engines, new.engines))
    if old.stopped != new.stopped:
        yield "stop switch"
    if old.freshness != new.freshness:
        yield "source freshness"


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*old, *new}):
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            yield from (f"{key}.{path}" for path in _differences(old[key], new[key]))
        elif old.get(key) != new.get(key):
            yield key
