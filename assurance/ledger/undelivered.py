"""Find the answers that went to review in a session, or for a user, and that nobody has collected."""

from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, exists, select, union_all

from assurance.ledger.indexes import lookup_key
from assurance.ledger.schema import catalog, mentions, texts, waiting
from assurance.ledger.texts import text_digest
from assurance.ledger.view import View
from assurance.model.entries.review import Delivery

MAX_ENTRIES_OF_A_USER = 1_000
"""How many of a user's latest entries are searched for other sessions. Every turn runs this search."""

_later = catalog.alias()
_USERS_TEXT = select(texts.c.id).where(texts.c.digest == bindparam("user")).scalar_subquery()
_OF_THE_USER = (
    select(mentions.c.idx)
    .where(mentions.c.text_id == _USERS_TEXT, mentions.c.role == "requester")
    .order_by(mentions.c.idx.desc())
    .limit(MAX_ENTRIES_OF_A_USER)
)


def held_answers(view: View, session: str, user: str | None, *, decided: bool, most: int) -> list[str]:
    """Return the ids of at most `most` undelivered answers of the session or the user, latest first.

    With `decided`, return only those that have left the queue.
    """
    digest = user and text_digest(user)
    keys = {"session": lookup_key(session), "user": digest, "most": most}
    return [assessment_id for (assessment_id,) in view.rows(_query(decided), (), **keys)]


@cache
def _query(decided: bool) -> Select[Any]:
    # Joining each of the user's entries costs much less than collecting them all first.
    users, other = _OF_THE_USER.subquery(), catalog.alias()
    held = select(other.c.idx).where(other.c.opens == "review")
    candidates = union_all(
        held.where(other.c.session == bindparam("session")), held.join(users, users.c.idx == other.c.idx)
    ).subquery()
    # The concatenation keeps the query planner from scanning the index of kinds, which spans the ledger.
    delivered = exists().where(
        _later.c.item_id == catalog.c.item_id, _later.c.kind.concat("") == Delivery.kind
    )
    query = (
        select(catalog.c.assessment_id)
        .where(catalog.c.idx.in_(select(candidates.c.idx)))
        .where(catalog.c.subject == "answer", catalog.c.erased_by.is_(None), ~delivered)
        .order_by(catalog.c.idx.desc())
        .limit(bindparam("most"))
    )
    return query.where(~exists().where(waiting.c.idx == catalog.c.idx)) if decided else query
