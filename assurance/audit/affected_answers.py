"""What else went out on the same grounds as an answer that was found to be bad."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from assurance.audit.search import Hit, Query, Search
from assurance.ledger import View
from assurance.model.item import Item

_MOST_SOURCES = 20
_TELLING_CHARS = 2_000


class Recall(NamedTuple):
    ground: str
    """`answer`, or `source` and its id."""
    query: Query
    hits: list[Hit]
    """Those that were released or approved, newest first."""
    more: int
    """Older decisions on this ground, of any status, that were not read."""

    def as_json(self) -> dict[str, Any]:
        return {"ground": self.ground, "hits": [hit.as_json() for hit in self.hits], "more": self.more}


def recall_list(view: View, item: Item, limit: int) -> Iterator[Recall]:
    """By the same wording, then by each source. A source's id is the item's own, so it is never used."""
    grounds = {"answer": Query(text=item.content[:_TELLING_CHARS])} if item.content.strip() else {}
    for name, source in list(zip(item.source_ids(), item.sources, strict=True))[:_MOST_SOURCES]:
        if source.uri and source.uri.strip():
            grounds[f"source {name}"] = Query(source=source.uri)
        elif source.text.strip():
            grounds[f"source {name}"] = Query(source_text=source.text.strip()[:_TELLING_CHARS])
    for uri in filter(str.strip, item.claimed_sources[:_MOST_SOURCES]):
        grounds[f"source {uri}"] = Query(source=uri)
    for ground, query in grounds.items():
        hits, more = Search(view, query).page(limit)
        yield Recall(ground, query, [hit for hit in hits if hit.status in ("RELEASED", "APPROVED")], more)
