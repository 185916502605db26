"""Assess, why and coverage as MCP tools.

The caller is a model. So no tool approves, none takes a class, an id or a destination, and none returns
an answer, a source, an observation or a reviewer's words.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, ValidationError

from assurance.assessor import Assessor
from assurance.checks.source_coverage import coverage_of
from assurance.entries.assessment import ControlEvidence
from assurance.entries.base import Context, Entry
from assurance.errors import AssuranceError, PolicyError, describe
from assurance.item import Item
from assurance.review.packet import status_of
from assurance.rulings import RULES
from assurance.version import __version__

_MCP = Context(door="mcp")
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_INSTRUCTIONS = (
    "Call `assess` before you give an answer, and give it only if `released` is true. A held answer waits "
    "for a person: `why` tells when it is APPROVED. No tool here can approve or override."
)


class Document(BaseModel):
    """A source that was read."""

    text: str = Field(description="Word for word.")
    id: str | None = Field(None, description="What citation marks and `expected_sources` call it.")
    uri: str | None = None
    title: str | None = None
    fetched_at: str | None = Field(None, description="When it was retrieved, as YYYY-MM-DD.")


def mcp_server(assessor: Assessor) -> MCPServer:
    if assessor.policy.data_class is None:
        raise PolicyError(
            f"the policy {assessor.policy.name} states no `data_class`, and a model may not choose one; "
            "set it in the policy, or give --data-class"
        )
    server = MCPServer("adk-assurance", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")

    @server.tool(annotations=ToolAnnotations(destructive_hint=False))
    def assess(
        content: str,
        sources: list[Document] | None = None,
        question: str | None = None,
        expected_sources: list[str] | None = None,
        actions: list[dict[str, Any]] | None = None,
    ) -> dict[str, Any]:
        """Check an answer against its sources, and record the decision.

        `content` is the answer, word for word. `expected_sources` names every source that the question
        spans. `actions` are claims of what was done, such as {"action": "file", "path": "app.py"}.
        Leave out what does not apply: an empty list is not a pass.
        """
        with _told_to_the_caller():
            item = _item(
                content, sources, question=question, expected_sources=expected_sources, actions=actions
            )
            return _described(assessor.assess(item, context=_MCP), [])

    @server.tool(annotations=_READS)
    def why(id: str) -> dict[str, Any]:
        """Give the status and the grounds of a decision, by its `assessment_id` or its item's `id`."""
        with _told_to_the_caller(), assessor.ledger.read() as view:
            evidence = view.assessment(id.strip())
            entries = view.find(Entry, "assessment_id", [evidence.assessment_id], erased=True)
            view.authenticate(entries)
        history = [{"kind": one.kind, "time": one.time} for one in entries]
        return _described(evidence, entries) | {"path": evidence.trajectory, "history": history}

    @server.tool(annotations=_READS)
    def coverage(
        expected_sources: list[str],
        sources: list[Document],
        source_gaps: dict[str, list[str] | bool] | None = None,
    ) -> dict[str, Any]:
        """Say which of the sources that a question spans were read, and what to do about the others.

        `source_gaps` may list names under `gone`, `ambiguous`, `unreadable` and `unauthorized`, and set
        `truncated` to true if the listing was capped. Nothing is recorded or released.
        """
        with _told_to_the_caller():
            found = coverage_of(
                _item("", sources, expected_sources=expected_sources, source_gaps=source_gaps)
            )
        return found.as_json() if found else {}

    return server


def _item(content: str, sources: list[Document] | None, **fields: object) -> Item:
    # A caller that chose the id could make its own text the latest version of someone else's item.
    own = {"id": f"mcp-{secrets.token_hex(8)}", "content": content}
    return Item.model_validate(own | fields | {"sources": [one.model_dump() for one in sources or ()]})


def _described(evidence: ControlEvidence, later: list[Entry]) -> dict[str, Any]:
    return evidence.summary() | {
        "status": status_of(evidence, later),
        "rule": RULES[evidence.policy_id].meaning,
        "data_class": evidence.data_class,
        "evidence_origin": evidence.evidence_origin,
    }


@contextmanager
def _told_to_the_caller() -> Iterator[None]:
    """Only our own errors are known to quote nothing, and the library would log any other in full."""
    try:
        yield
    except AssuranceError as error:
        raise ToolError(str(error)) from None
    except ValidationError as error:
        raise ToolError(describe(error)) from None
    except Exception as error:
        raise ToolError(f"{type(error).__name__}; nothing is released") from None
