"""Mask an item before it is checked, sent to a verifier or stored.

The checks read the very text that the ledger keeps, so a replay agrees with them. A mask is as long as what
it hides, so a finding's span fits both the caller's text and the stored one.
"""

import json
from collections.abc import Callable
from copy import deepcopy
from hashlib import sha256
from typing import Any

from assurance._util.digest_set import DigestSet
from assurance._util.json import spelt
from assurance.checks.sensitive_data import Settings, certain_hits, label_of
from assurance.checks.source_registry import NO_REGISTRY, Registry
from assurance.model.fields import ALREADY_READ
from assurance.model.item import FIELD_NAMES, Item
from assurance.model.masks import Mask, Masking, Place
from assurance.model.source_labels import OTHER_NAMES
from assurance.text.sensitive import Hit
from assurance.text.sensitive.masks import overwrite
from assurance.text.sensitive.repeats import KnownValues

BUILT_IN_KINDS = Settings()

_KEPT = {
    # Decisions, deliveries and erasures are looked up by these fields.
    ("id",),
    ("requester",),
    # The router and the contracts read these fields, and a mask must not switch off a rule.
    ("data_class",),
    ("operation",),
    ("audience",),
    ("destination",),
    ("region",),
    ("sources", "data_class"),
    ("steps", "tool"),
    ("conversation_evidence", "tool"),
    # These cannot contain text.
    ("sources", "fetched_at"),
    ("sources", "call"),
    ("reference_date",),
    ("numeric_claims", "value"),
    ("numeric_claims", "source_value"),
    ("conversation_evidence", "kind"),
    ("conversation_evidence", "outcome"),
    ("conversation_evidence", "number"),
}
_PROSE = {("content",), ("question",), ("sources", "text"), ("conversation_evidence", "text")}
_NAMES = {
    *(("sources", name) for name in ("id", "uri", "title", OTHER_NAMES)),
    *((name,) for name in ("claimed_sources", "citations", "source_fetched_at", "expected_sources")),
    ("claims", "sources"),
}
"""The fields by which the policy's rules find sources. The policy's own patterns do not mask them."""

_RECURRING = {"sources", "conversation_evidence"}
_CLEAN = DigestSet(100_000)
"""The digests of sources and conversation parts in which a given set of patterns found nothing."""

_Field = tuple[str, ...]
"""The path to a value: a `Place` without its list indexes."""
_Rewrite = Callable[[str, Place, _Field, bool], str]


def _walk(value: Any, rewrite: _Rewrite, place: Place = (), field: _Field = ()) -> Any:
    """Return a copy with each text, whole number and key rewritten.

    The last argument of `rewrite` is true for a key.
    """
    if isinstance(value, dict):
        copy = {}
        for key, inner in value.items():
            # The item's own field names do not come from the user, so they are not rewritten.
            name = key if key in FIELD_NAMES else rewrite(key, place, field, True)
            while name != key and (name in copy or name in value):
                name += "*"
            is_kept = (*field, key) in _KEPT or field == ("source_fetched_at",)
            inside = (*field, label_of(key, value))
            copy[name] = inner if is_kept else _walk(inner, rewrite, (*place, name), inside)
        return copy
    if isinstance(value, list):
        return [_walk(inner, rewrite, (*place, index), field) for index, inner in enumerate(value)]
    if (text := spelt(value)) is None:
        return value
    return value if (rewritten := rewrite(text, place, field, False)) == text else rewritten


class _Masker:
    def __init__(self, settings: Settings, registry: Registry, known: KnownValues | None) -> None:
        self._settings, self._registry = settings, registry
        self._known = deepcopy(known) if known else KnownValues()
        self._found: dict[tuple[str, _Field, bool], list[Hit]] = {}
        self.masks: list[Mask] = []

    def finds(self, value: Any) -> bool:
        """Scan a plain value. Return whether it or an earlier value may contain anything to mask."""
        _walk(value, self._scan)
        return bool(self._found or self._known)

    def finds_in_item(self, fields: dict[str, Any]) -> bool:
        """Scan an item's fields as `finds` does.

        A session's evidence is repeated in each of its items, so clean evidence is scanned only once.
        """
        unseen, digests, patterns = dict(fields), list[bytes | None](), repr(self._settings.patterns)
        for name in fields.keys() & _RECURRING if "conversation_evidence" in fields else ():
            digested_parts = [(_CLEAN.digest([patterns, name, part]), part) for part in fields[name]]
            unseen[name] = [part for digest, part in digested_parts if digest not in _CLEAN]
            digests += (digest for digest, _ in digested_parts)
        is_found = self.finds(unseen)
        if not self._found:
            _CLEAN.update(digests)
        return is_found

    def masked(self, value: Any) -> Any:
        return _walk(value, self._mask)

    def _scan(self, text: str, _: Place, field: _Field, is_key: bool) -> str:
        settings = BUILT_IN_KINDS if field in _NAMES else self._settings
        if hits := certain_hits("" if is_key or field in _PROSE else field[-1], text, settings):
            self._found[text, field, is_key] = hits
            self._known.learn(text, hits)
        return text

    def _mask(self, text: str, place: Place, field: _Field, is_key: bool) -> str:
        repeats = () if is_key and text.isidentifier() else self._known.find(text)
        masked, hits = overwrite(text, [*self._found.get((text, field, is_key), ()), *repeats])
        if not hits:
            return text
        # The registry lists this name, so it is in the policy, which the ledger keeps in full anyway.
        if field in _NAMES and self._registry.listings((text,)) != self._registry.listings((masked,)):
            return text
        for kind, span, certain in hits:
            mask = Mask(kind, place, span, repeated=not certain)
            self.masks.append(mask._replace(place=(*place, masked), span=None) if is_key else mask)
        return masked


def mask_item(
    item: Item,
    settings: Settings = BUILT_IN_KINDS,
    registry: Registry = NO_REGISTRY,
    known: KnownValues | None = None,
) -> Item:
    """Mask the item's card numbers, national ids, secrets and matches of the policy's FAIL patterns.

    The result's `masking()` says what was masked and where, and the result is never scanned again. The
    `known` values are masked wherever they occur.
    """
    if (earlier := item.masking()).done:
        return item
    masker, fields = _Masker(settings, registry, known), item.model_dump(mode="json", exclude_defaults=True)
    if not masker.finds_in_item(fields):
        return item.with_masking(earlier._replace(done=True))
    masked = Item.model_validate({"question": None} | masker.masked(fields), context=ALREADY_READ)
    digest = earlier.digest or sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
    return masked.with_masking(Masking((*earlier.masks, *masker.masks), True, item.actions, digest))


def mask_values(
    values: dict[str, Any], settings: Settings, beside: Any = None, known: KnownValues | None = None
) -> dict[str, Any]:
    """Mask plain values like an item's `meta`.

    Return the same object if there is nothing to mask. The `known` values, and anything sensitive in the
    plain value `beside`, are also masked in `values`.
    """
    masker = _Masker(settings, NO_REGISTRY, known)
    # The caller looks values up by key, so the top-level keys are neither masked nor read as labels.
    if not masker.finds({"meta": [beside, *values.values()]}):
        return values
    masked = dict(zip(values, masker.masked({"meta": list(values.values())})["meta"], strict=True))
    return masked if masker.masks else values


def mask_text(text: str, settings: Settings = BUILT_IN_KINDS) -> str:
    """Mask a single text in the same way as an item's question."""
    masked: str = mask_values({"": text}, settings)[""]
    return masked
