"""Every tool that a session has been allowed to call, by the ledger."""

from sqlalchemy import bindparam, func, literal_column, select

from assurance.adk.memory import _IN_SESSION, _REQUESTER, Memory
from assurance.ledger import View
from assurance.ledger.schema import catalog
from assurance.policy.calls import ALLOWED

# The plugin's item ids end in `:`, 12 digits of the invocation, `:` and 10 random ones.
_NAME = func.substr(catalog.c.item_id, 1, func.length(catalog.c.item_id) - literal_column("24")).label("name")
_CALLED = (
    select(_NAME, catalog.c.policy_digest, func.count())
    .where(_IN_SESSION, catalog.c.policy_id.concat("") == ALLOWED)
    .where(func.coalesce(_REQUESTER, bindparam("user")) == bindparam("user"))
    .group_by(literal_column("name"), catalog.c.policy_digest)
)


def called(memory: Memory, view: View) -> list[tuple[str, str, int]]:
    """Each tool, a policy's digest, and how many calls that policy allowed."""
    return [(name, digest, count) for name, digest, count in view.execute(_CALLED, memory._keys())]
