"""Decisions as JSON lines that BigQuery loads, for counting and joining.

A row holds only what entries hold, so no erasure needs to reach it. It is a copy, and proves nothing.
"""

from collections.abc import Iterable
from typing import IO, Any

import orjson

from assurance.audit.history import Dossier, read_dossiers
from assurance.ledger import View

Field = dict[str, Any]


def _fields(mode: str, /, **types: str | list[Field]) -> list[Field]:
    return [
        {"name": name, "mode": mode}
        | ({"type": kind} if isinstance(kind, str) else {"type": "RECORD", "fields": kind})
        for name, kind in types.items()
    ]


SCHEMA = [
    *_fields("REQUIRED", assessment_id="STRING", item_id="STRING", ledger_index="INTEGER", time="TIMESTAMP"),
    *_fields(
        "REQUIRED", subject="STRING", status="STRING", tier="STRING", route="STRING", released="BOOLEAN"
    ),
    *_fields(
        "REQUIRED", policy_id="STRING", decided_by="STRING", reason="STRING", risk="FLOAT", mode="STRING"
    ),
    *_fields("REQUIRED", policy_digest="STRING", item_digest="STRING", evidence_origin="STRING"),
    *_fields("REQUIRED", as_of="DATE", drawn="BOOLEAN", door="STRING"),
    *_fields("NULLABLE", data_class="STRING", follows="STRING", app="STRING", trace_id="STRING"),
    *_fields(
        "REPEATED",
        checks=[
            *_fields("REQUIRED", name="STRING", role="STRING", status="STRING"),
            *_fields("NULLABLE", score="FLOAT"),
            *_fields("REPEATED", codes="STRING"),
        ],
        history=[
            *_fields("REQUIRED", kind="STRING", time="TIMESTAMP"),
            *_fields("NULLABLE", decision="STRING", reviewer="STRING", identity="STRING"),
        ],
    ),
]

_COLUMNS = [field["name"] for field in SCHEMA]
_OF_HISTORY = [field["name"] for field in SCHEMA[-1]["fields"]]


def write_rows(view: View, indexes: Iterable[int], output: IO[bytes]) -> int:
    """Returns how many. Entries that the checkpoint does not vouch for raise, as they do in a bundle."""
    count = 0
    for dossiers in read_dossiers(view, indexes):
        view.authenticate(entry for dossier in dossiers for entry in dossier.entries)
        output.writelines(orjson.dumps(_row(dossier)) + b"\n" for dossier in dossiers)
        count += len(dossiers)
    return count


def _row(dossier: Dossier) -> dict[str, Any]:
    evidence = dossier.evidence
    checks = [
        {
            "name": name,
            "role": role,
            "status": result.status,
            "score": result.score,
            "codes": sorted({finding.code for finding in result.findings}),
        }
        for role, results in (("required", evidence.required), ("advisory", evidence.advisory))
        for name, result in results.items()
    ]
    derived = {
        "ledger_index": evidence.index,
        "status": dossier.status,
        "door": evidence.context.door,
        "app": evidence.context.app,
        "checks": checks,
        "history": [
            {name: getattr(entry, name, None) for name in _OF_HISTORY} | {"kind": entry.event}
            for entry in dossier.later
        ],
    }
    return {name: derived[name] if name in derived else getattr(evidence, name) for name in _COLUMNS}
