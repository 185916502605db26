"""The actions that an answer in JSON lists."""

from typing import Any

from assurance._util.json import try_parse_json
from assurance.checks.action_claims import Settings, claims_of
from assurance.checks.action_claims.kinds import ToolCall
from assurance.model.item import Item


def listed_in(content: str, settings: Settings) -> list[dict[str, Any]] | None:
    """The claims of a JSON answer. `actions` of no known kind are something else, such as advice."""
    answer = try_parse_json(content) if '"actions"' in content else None
    listed = answer.get("actions") if isinstance(answer, dict) else None
    if not isinstance(listed, list):
        return None
    claims = [one if isinstance(one, dict) else {"claim": one} for one in listed]
    return claims if any(map(settings.action_of, claims)) else None


def tools_claimed(item: Item, settings: Settings) -> set[str]:
    claims = (
        settings.read(one) for _, _, one in claims_of(item, settings) if settings.action_of(one) == "tool"
    )
    return {claim.name for claim in claims if isinstance(claim, ToolCall)}
