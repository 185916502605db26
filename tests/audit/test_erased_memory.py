"""No running process goes on holding an erased text."""

import json
import subprocess
import time

import pytest

from assurance import Assessor
from assurance._util import cache
from tests.support.cli import ASSURE
from tests.support.erasure import erase, in_memory, personal
from tests.support.items import item, row, write_policy
from tests.support.ledgers import ORDER
from tests.support.web import serving

HALVES = "zanzi", "barian"
"""Joined only while a text is made, so that this module does not hold the word itself."""


@pytest.fixture
def running(location):
    policy = write_policy(retention={"days": 0}, sources={"https://bank.example/*": {"data_class": "PUBLIC"}})
    with Assessor(policy) as assessor:
        yield assessor


def fields():
    name = "".join(HALVES)
    own = personal(name)
    record = {"text": json.dumps({f"{name} rate": "2.35%", "holder": f"Mrs {name}"}), f"{name}key": 1}
    conversation = [{"kind": "user", "text": f"I am {name}."}]
    return own | {"sources": [*own["sources"], record], "conversation_evidence": conversation}


def erase_elsewhere():
    subprocess.run([*ASSURE, "erase", "A-1", *ORDER], check=True, capture_output=True)


def forgets_in_the_end():
    deadline = time.monotonic() + 30
    while (left := len(in_memory(*HALVES))) and time.monotonic() < deadline:
        time.sleep(1)
    return left == 0


@pytest.fixture
def without_sweeps(monkeypatch):
    monkeypatch.setattr(cache._Memo, "age", lambda _: True, raising=False)


def test_the_process_that_erases_forgets_at_once(running, without_sweeps):
    running.assess(item(**fields()))
    assert in_memory(*HALVES)
    erase("A-1")
    assert in_memory(*HALVES) == []


def test_another_writer_forgets_before_its_next_commit(running, without_sweeps):
    running.assess(item(**fields()))
    erase_elsewhere()
    running.assess(item("next"))
    assert in_memory(*HALVES) == []


def test_an_idle_server_forgets(running):
    with serving(running) as console:
        assert console.api.post("/api/v1/assessments", json=row(**fields())).status_code == 200
        for page in ("/items/A-1", "/api/v1/assessments/A-1/packet", f"/search?q={''.join(HALVES)}"):
            assert console.api.get(page, follow_redirects=True).status_code == 200
        del page
        console.api.close()
        erase_elsewhere()
        assert forgets_in_the_end(), in_memory(*HALVES)


def test_a_text_that_is_still_in_use_is_not_read_again():
    read = []
    upper = cache.bounded_cache(1000)(lambda text: read.append(text) or text.upper())
    for texts in ("ab", "a", "ab"):
        assert "".join(map(upper, texts)) == texts.upper()
        upper.__self__.age()
    assert read == ["a", "b", "b"]
