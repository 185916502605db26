import socket

import pytest

from tests.support.world import Site, verdict


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def closed():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("path", "keys", "expected"),
    [
        ("/health", {}, "ACCEPT"),
        ("/health", {"status": 201}, "REJECT"),
        ("/absent", {}, "REJECT"),
        ("/absent", {"status": "404"}, "ACCEPT"),
        ("/health", {"contains": '"db"'}, "ACCEPT"),
        ("/health", {"contains": "cache"}, "REJECT"),
        ("/health", {"json_path": "$.checks[0].name", "equals": "db"}, "ACCEPT"),
        ("/health", {"json_path": "checks.0.up", "value": True}, "REJECT"),
        ("/health", {"json_path": "ok", "equals": False}, "REJECT"),
        ("/health", {"json_path": "checks.1"}, "REJECT"),
        ("/moved", {}, "ESCALATE"),
        ("/moved", {"status": 302}, "ACCEPT"),
        ("/cut", {"contains": "cache"}, "ESCALATE"),
    ],
)
def test_a_response(site, path, keys, expected):
    assert verdict("http", {"hosts": [site.host]}, url=site.url + path, **keys) == expected
    assert [asked[1] for asked in site.asked] == [path]


def test_a_method_with_an_effect_must_be_allowed(site):
    keys = {"url": f"{site.url}/health", "method": "post", "body": {"a": 1}, "headers": {"X-Probe": "1"}}
    assert verdict("http", {"hosts": [site.host]}, **keys) == "ESCALATE"
    assert verdict("http", {"hosts": [site.host], "methods": ["post"]}, **keys) == "ACCEPT"
    assert site.asked == [("POST", "/health", b'{"a": 1}', "1")]


def test_what_the_policy_does_not_list_is_not_asked(site, closed):
    for hosts in ([], ["127.0.0.1"], [f"127.0.0.1:{closed}"], [f"localhost:{site.port}"]):
        assert verdict("http", {"hosts": hosts}, url=f"{site.url}/health") == "ESCALATE"
        assert verdict("port", {"hosts": hosts}, port=site.port) == "ESCALATE"
    allow = {"hosts": [site.host]}
    for url in (
        f"http://user@{site.host}/",
        f"ftp://{site.host}/",
        f"http://localhost:{site.port}/",
        site.host,
    ):
        assert verdict("http", allow, url=url) == "ESCALATE"
    assert verdict("http", allow, url=site.url, headers={"HOST": "localhost"}) == "ESCALATE"
    assert verdict("http", allow, url=site.url, headers={"X-Probe": "1\r\nHost: localhost"}) == "ESCALATE"
    assert site.asked == []


def test_a_slow_or_large_response_is_not_settled(site, monkeypatch):
    allow = {"hosts": [site.host], "timeout_seconds": 0.3}
    assert verdict("http", allow, url=f"{site.url}/drip", contains="db") == "ESCALATE"
    monkeypatch.setattr("assurance.probes.network.MAX_RESPONSE_BYTES", 10)
    assert verdict("http", {"hosts": [site.host]}, url=f"{site.url}/health", contains="ok") == "ESCALATE"


def test_a_port(site, closed):
    allow = {"hosts": ["127.0.0.1:*"]}
    assert verdict("port", allow, port=site.port) == "ACCEPT"
    assert (
        verdict("port", allow, port=closed)
        == verdict("http", allow, url=f"http://127.0.0.1:{closed}")
        == "REJECT"
    )
    assert verdict("port", allow, port=True) == verdict("port", allow, port=70_000) == "ESCALATE"
