"""Tiers, routes, and the one table of policy ids: each id's meaning and the component that owns it."""

from enum import StrEnum
from typing import NamedTuple

from assurance.model.results import Record


class Tier(StrEnum):
    R0 = "R0"
    R1 = "R1"
    R2 = "R2"
    R3 = "R3"
    R4 = "R4"


class Route(StrEnum):
    AUTO = "AUTO"
    SAMPLE = "SAMPLE"
    HUMAN_REVIEW = "HUMAN_REVIEW"
    BLOCK = "BLOCK"

    @property
    def releases(self) -> bool:
        return self in (Route.AUTO, Route.SAMPLE)


class Component(StrEnum):
    HARD_POLICY_GATE = "hard_policy_gate"
    TOOL_POLICY = "tool_policy"
    EGRESS_GATE = "egress_gate"
    SOVEREIGNTY_GATE = "sovereignty_gate"
    INTAKE = "intake"
    RISK_ROUTER = "risk_router"


class Rule(NamedTuple):
    owner: Component
    meaning: str


RULES = {
    "FIN-AI-000": Rule(Component.TOOL_POLICY, "The call is registered and allowed."),
    "FIN-AI-001": Rule(Component.TOOL_POLICY, "The tool or host is not registered."),
    "FIN-AI-002": Rule(Component.EGRESS_GATE, "INTERNAL data may not go to an external tool."),
    "FIN-AI-003": Rule(Component.EGRESS_GATE, "Sensitive data may not go to an external model."),
    "FIN-AI-004": Rule(
        Component.HARD_POLICY_GATE, "The operation is prohibited, and no one can override that."
    ),
    "FIN-AI-005": Rule(Component.RISK_ROUTER, "A required check found a certain fault."),
    "FIN-AI-006": Rule(Component.RISK_ROUTER, "The data class is missing or unknown."),
    "FIN-AI-007": Rule(Component.RISK_ROUTER, "This class, audience or operation always needs approval."),
    "FIN-AI-008": Rule(Component.RISK_ROUTER, "A required check found a likely fault or lacked evidence."),
    "FIN-AI-009": Rule(Component.RISK_ROUTER, "Released, and sampled for audit."),
    "FIN-AI-010": Rule(Component.RISK_ROUTER, "No required check found a fault."),
    "FIN-AI-011": Rule(
        Component.SOVEREIGNTY_GATE, "This data class may not go to this destination or region."
    ),
    "FIN-AI-012": Rule(Component.RISK_ROUTER, "A required check could not run."),
    "FIN-AI-013": Rule(Component.INTAKE, "The row could not be read."),
    "FIN-AI-014": Rule(Component.RISK_ROUTER, "The stop switch is on."),
    "FIN-AI-015": Rule(Component.TOOL_POLICY, "The arguments do not fit the tool's schema."),
    "FIN-AI-016": Rule(Component.TOOL_POLICY, "The tool's call limit is reached."),
    "FIN-AI-017": Rule(Component.TOOL_POLICY, "The call needs a reviewer's approval of its arguments."),
    "FIN-AI-018": Rule(Component.TOOL_POLICY, "The call needs the requester's confirmation."),
    "FIN-AI-019": Rule(Component.INTAKE, "The app has a shape that cannot be guarded."),
    "FIN-AI-020": Rule(Component.EGRESS_GATE, "Sensitive data may not go into an event or an artifact."),
    "FIN-AI-021": Rule(Component.RISK_ROUTER, "What stands beside an answer is dropped unless it passes."),
    "FIN-AI-022": Rule(Component.INTAKE, "A client may not supply the result of a tool."),
}

_ROUTES = {
    Tier.R0: Route.AUTO,
    Tier.R1: Route.AUTO,
    Tier.R2: Route.SAMPLE,
    Tier.R3: Route.HUMAN_REVIEW,
    Tier.R4: Route.BLOCK,
}


class Ruling(Record):
    """What was decided, under which rule and by which component."""

    tier: Tier
    route: Route
    policy_id: str
    decided_by: Component
    reason: str
    """What met the rule, in words that quote nothing of the item."""


def ruling(tier: Tier, policy_id: str, reason: str) -> Ruling:
    """The tier fixes the route and the id fixes the component, so no caller can mismatch them."""
    owner = RULES[policy_id].owner
    return Ruling(tier=tier, route=_ROUTES[tier], policy_id=policy_id, decided_by=owner, reason=reason)


STOPPED = ruling(Tier.R3, "FIN-AI-014", "the stop switch is on")
