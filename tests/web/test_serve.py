from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assurance import Assessor
from assurance.ledger import keys
from assurance.ledger.verify import verify
from assurance.model.entries.review import Delivery, Escalation, ReviewVerdict
from tests.support import postgres
from tests.support.cli import assure
from tests.support.items import WRONG, item, write_policy
from tests.support.web import listener, serve_command

ITEMS = [f"A-{number}" for number in range(12)]


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        yield "ledger.db"
        return
    keys.store_keys(tmp_path / "key", [Ed25519PrivateKey.generate()])
    monkeypatch.setenv(keys.FILE, str(tmp_path / "key"))
    with postgres.new_schema(postgres.server_url()) as url:
        yield url


def test_two_server_processes_give_one_verdict_one_delivery_and_one_escalation(location):
    with ExitStack() as stack:
        policy = write_policy(review={"deadline_hours": 1e-12})
        assessor = stack.enter_context(Assessor(policy, location))
        for id in ITEMS:
            assessor.assess(item(id, WRONG))
        servers = [stack.enter_context(serve_command("--ledger", location)) for _ in range(2)]
        pool = stack.enter_context(ThreadPoolExecutor(2))
        for server in servers:
            for path in ("/overview", "/search?q=saver", "/items/A-1", "/why/A-1"):
                assert server.api.get(path).status_code == 200
            assert "12 overdue" in server.client().get(server.printed).text

        def race(path, **body):
            sent = [pool.submit(one.post, path, **body) for one in servers]
            return sorted(reply.result().status_code for reply in sent)

        for id in ITEMS:
            assert race(f"{id}/approve", reason="checked") == [200, 409]
            assert race(f"{id}/delivery") == [200, 409]
        assert [server.api.get("/api/v1/reviews").json()["waiting"] for server in servers] == [0, 0]
        with assessor.ledger.read() as view:
            for kind in (ReviewVerdict, Delivery, Escalation):
                assert [entry.item_id for entry in view.every(kind)] == ITEMS
        verify(assessor.ledger)
    assert [server.process.returncode for server in servers] == [0, 0]


def test_a_port_in_use_is_a_clear_error():
    with listener() as taken:
        assert "another --port" in assure("serve", "--port", taken.getsockname()[1], exit=2).stderr
