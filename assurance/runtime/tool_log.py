"""What the tools of one turn really did, and what an answer claims of them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from assurance._util.json import to_jsonable, try_parse_json
from assurance.checks.action_claims import Settings, claims_of
from assurance.checks.action_claims.kinds import ToolCall
from assurance.checks.observed import Calls
from assurance.model.item import Item

_ERROR_KEYS = ("error", "errors", "error_message", "isError", "is_error")
_NOT_DONE = ("error", "fail", "denied", "declined", "reject", "refused", "blocked", "pending", "timeout")


class ToolLog:
    def __init__(self) -> None:
        self.tried = Counter[str]()
        self._succeeded = defaultdict[str, list[Any]](list)

    def copy(self) -> "ToolLog":
        """For another thread to read while calls go on."""
        copied = ToolLog()
        copied.tried.update(self.tried)
        copied._succeeded.update({tool: list(args) for tool, args in self._succeeded.items()})
        return copied

    def returned(self, tool: str, args: Mapping[str, Any], result: Any) -> None:
        """For a call that ran to its end, with the tool's own result."""
        if not _reports_failure(result):
            self._succeeded[tool].append(to_jsonable(args))

    def calls(self, tools: Iterable[str], earlier: Iterable[str] = ()) -> dict[str, Calls]:
        made = {tool: self._succeeded.get(tool, ()) for tool in sorted(tools)}
        return {
            tool: Calls(succeeded=tuple(args), failed=self.tried[tool] - len(args), earlier=tool in earlier)
            for tool, args in made.items()
        }


def _reports_failure(result: Any) -> bool:
    """In the ways that ADK, MCP and most tools do."""
    if hasattr(result, "model_dump"):
        result = to_jsonable(result)
    if isinstance(result, str):
        result = try_parse_json(result)
    if not isinstance(result, Mapping):
        return result is False or (
            isinstance(result, str) and result[:16].lower().startswith(("error", "fail"))
        )
    return (
        any(result.get(key) for key in _ERROR_KEYS)
        or any(result.get(key) is False for key in ("ok", "success"))
        or str(result.get("status"))[:16].lower().startswith(_NOT_DONE)
        or (len(result) == 1 and "result" in result and _reports_failure(result["result"]))
    )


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
