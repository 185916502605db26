import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from assurance import Assessor, Item
from assurance.errors import LedgerError
from assurance.ledger import Ledger
from assurance.ledger.texts import join_item, split_item
from assurance.ledger.verify import verify
from assurance.testing import assert_decided_by
from tests.support.items import CARD, FACT, MASKED_CARD, TODAY, WRONG, item, write_policy


def dated(days):
    return [{"id": "1", "text": FACT, "fetched_at": str(TODAY - timedelta(days))}]


@pytest.mark.parametrize(
    ("fields", "tier", "component", "policy_id"),
    [
        ({"sources": dated(1)}, "R0", "risk_router", "FIN-AI-010"),
        ({}, "R1", "risk_router", "FIN-AI-010"),
        ({"sources": dated(50)}, "R2", "risk_router", "FIN-AI-009"),
        ({"content": WRONG}, "R3", "risk_router", "FIN-AI-008"),
        ({"sources": []}, "R3", "risk_router", "FIN-AI-008"),
        ({"expected_sources": ["1", "2"]}, "R3", "risk_router", "FIN-AI-008"),
        ({"actions": [{"action": "commit", "message": "fix"}]}, "R3", "risk_router", "FIN-AI-008"),
        ({"content": CARD}, "R4", "risk_router", "FIN-AI-005"),
        ({"data_class": None, "tier": "R0", "approved": True}, "R4", "risk_router", "FIN-AI-006"),
        ({"operation": "PROHIBITED"}, "R4", "hard_policy_gate", "FIN-AI-004"),
        ({"data_class": "SENSITIVE"}, "R4", "sovereignty_gate", "FIN-AI-011"),
    ],
)
def test_a_decision_is_on_record_as_it_was_returned(assessor, fields, tier, component, policy_id):
    subject = item(**fields)
    decision = assessor.assess(subject)
    assert (decision.tier, decision.released) == (tier, tier <= "R2")
    assert_decided_by(decision, component, policy_id)
    with Ledger() as ledger, ledger.read() as view:
        assert view.assessment("A-1") == decision
        stored = subject.model_dump() | {"content": subject.content.replace(CARD, MASKED_CARD)}
        assert view.item(decision).model_dump() == stored


def declared(cited=5, days=0, value=100, content="The rate is unchanged."):
    uris = [f"https://bank.example/{n}" for n in range(5)]
    return Item(
        id="D-1",
        content=content,
        data_class="PUBLIC",
        claimed_sources=uris,
        citations=uris[:cited],
        source_fetched_at=dict.fromkeys(uris, str(TODAY - timedelta(400 + days))),
        reference_date=TODAY - timedelta(400),
        numeric_claims=[{"claim": "rate", "value": value, "source_value": 100}],
    )


@pytest.mark.parametrize(
    ("fields", "tier"),
    [
        ({}, "R0"),
        ({"cited": 4, "days": 36, "value": 101}, "R0"),
        ({"days": 37}, "R2"),
        ({"cited": 3}, "R3"),
        ({"days": 63}, "R3"),
        ({"content": "[DRAFT] The rate is unchanged."}, "R3"),
        ({"cited": 2}, "R4"),
        ({"days": 91}, "R4"),
        ({"value": 101.1}, "R4"),
    ],
)
def test_declared_evidence(fields, tier):
    with Assessor("declared") as assessor:
        assert assessor.assess(declared(**fields)).tier == tier


def test_the_same_item_is_decided_once(assessor):
    first = assessor.assess(item(meta={"a": 1, "b": 2}))
    with Assessor(as_of=TODAY + timedelta(1)) as tomorrow:
        assert tomorrow.assess(item(meta={"b": 2, "a": 1})) == first


@pytest.mark.parametrize(
    ("fields", "policy", "days_later"),
    [
        ({"content": WRONG}, {}, 0),
        ({"meta": {"run": 2}}, {}, 0),
        ({"requester": "u-1"}, {}, 0),
        ({"sources": dated(2)}, {}, 0),
        ({}, {"audit_rate": 0}, 0),
        ({}, {"mode": "shadow"}, 0),
        ({}, {}, 62),
    ],
)
def test_anything_changed_is_a_new_version(assessor, fields, policy, days_later):
    first = assessor.assess(item(sources=dated(1)))
    with Assessor(write_policy(**policy), as_of=TODAY + timedelta(days_later)) as later:
        second = later.assess(item(**{"sources": dated(1)} | fields))
    assert second.follows == first.assessment_id != second.assessment_id


def test_a_ledger_that_refuses_the_write_releases_nothing(assessor):
    with closing(sqlite3.connect(assessor.ledger.name)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE UPDATE ON ledger_head BEGIN SELECT RAISE(ABORT, ''); END"
        )
        with pytest.raises(LedgerError, match="Nothing is released"):
            assessor.assess(item())
        database.execute("DROP TRIGGER full")
    assert assessor.assess(item()).follows is None
    verify(assessor.ledger)


def test_a_ledger_deleted_while_open_releases_nothing(assessor):
    assessor.assess(item())
    Path(assessor.ledger.name).unlink()
    with pytest.raises(LedgerError):
        assessor.assess(item("A-2"))


def test_threads_share_an_assessor(assessor):
    with ThreadPoolExecutor(16) as pool:
        decisions = list(pool.map(assessor.assess, [item(f"A-{n % 50}") for n in range(150)]))
    assert [decision.item_id for decision in decisions] == [f"A-{n % 50}" for n in range(150)]
    assert len({decision.assessment_id for decision in decisions}) == 50
    verify(assessor.ledger)


def test_assessing_loads_neither_adk_nor_the_web_stack():
    script = (
        "import sys, assurance.cli.batch; from assurance import Assessor, Item\n"
        "Assessor().assess(Item(id='1', content='Hello!'))\n"
        "print([one for one in ('google.adk', 'google.genai', 'fastapi', 'alembic') if one in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_recorded_item_opens_though_one_of_its_keys_now_resembles_a_field():
    texts = split_item(item())
    texts["item"] = json.dumps(json.loads(texts["item"]) | {"audiences": "retail"})
    assert join_item(texts).model_extra == {"audiences": "retail"}
    with pytest.raises(ValueError, match="rename it to `audience`"):
        item(audiences="retail")
