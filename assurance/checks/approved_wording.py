"""The policy's approved wording in an answer. It needs no source, so most checks never see it."""

import re

from assurance.checks.base import CheckContext
from assurance.checks.rule import versions_of
from assurance.checks.segmentation import answer_leaves
from assurance.model.results import Span
from assurance.text.wording import find_wording, wording_reading

_IN_A_LINE = re.compile(r"[^\r\n]")


def approved_spans(context: CheckContext) -> dict[str, list[Span]]:
    """Return the spans of each approved wording in the answer, by name.

    In a JSON answer, each string is searched separately.
    """
    spans_by_name: dict[str, list[Span]] = {name: [] for name in context.approved_wording}
    if not spans_by_name:
        return spans_by_name
    content, values = context.item.content, context.cached(answer_leaves)
    strings = sorted({leaf.span for leaf in values or () if isinstance(leaf.value, str)})
    for offset, end in [(0, len(content))] if values is None else strings:
        reading = wording_reading(content[offset:end])
        for name, wording in context.approved_wording.items():
            spans = (span for version in versions_of(wording) for span in find_wording(version, reading))
            spans_by_name[name] += [(offset + first, offset + last) for first, last in spans]
    return spans_by_name


def without_approved_wording(context: CheckContext) -> CheckContext:
    """Return the context with spaces in place of approved wording, so that no offset changes."""
    return context.cached(_blanked) or context


def _blanked(context: CheckContext) -> CheckContext | None:
    spans = sorted(span for spans in context.cached(approved_spans).values() for span in spans)
    if not spans:
        return None
    content, pieces, copied_to = context.item.content, [], 0
    for start, end in spans:
        pieces += [content[copied_to:start], _IN_A_LINE.sub(" ", content[max(start, copied_to) : end])]
        copied_to = max(copied_to, end)
    item = context.item.model_copy(update={"content": "".join(pieces) + content[copied_to:]})
    return context.with_item(item)
