"""The pure rules behind the gate."""

import pytest

from assurance._util.json_schema import broken_keyword
from assurance.errors import PolicyError
from assurance.policy.file import load_policy
from assurance.text.hosts import all_allowed
from tests.support.items import write_policy

HOSTS = ["bank.example", "*.api.example"]


@pytest.mark.parametrize(
    "args",
    [
        {"url": "https://BANK.example:8443/a?b#c"},
        {"url": "bank.example/rates"},
        {"url": "/rates"},
        {"host": "eu.api.example"},
        {"to": "ann@bank.example"},
        {"body": "See https://bank.example. Or (https://eu.api.example), e.g. at 10:30."},
        {"name": "report.pdf", "rate": "2.35/3", "count": 3},
    ],
)
def test_allowed_hosts(args):
    assert all_allowed(args, HOSTS)


@pytest.mark.parametrize(
    "address",
    [
        "https://evil.example",
        "https://bank.example.evil.example",
        "https://evilbank.example",
        "https://api.example",
        "https://bank.example@evil.example",
        "https://bank.example:x@evil.example",
        "https://bank.example @evil",
        "https://evil.example\\@bank.example",
        "https://evil.example#bank.example",
        "https://bank.example\t.evil.example",
        "https://bank.example%2eevil.example",
        "https://ban\u212a.example",
        "ht\ntps://evil.example",
        "https:evil.example",
        "https:/\\evil.example",
        "//evil.example",
        "/\\evil.example",
        "gopher://evil.example",
        "file:///notes.txt",
        "http://[2001:db8::1]/",
        "192.0.2.1",
        "evil.example/path",
        "evil.example",
        "ann@evil.example",
        "Go to https://evil.example now",
        "https://bank.example/go?to=https://evil.example",
    ],
)
def test_other_hosts_under_any_key_and_at_any_depth(address):
    assert not all_allowed({"a": [{"b": address}]}, HOSTS)


@pytest.mark.parametrize("key", ["host", "targetUrl", "callback_urls"])
def test_a_bare_name_counts_where_the_key_says_it_is_an_address(key):
    assert not all_allowed({key: "intranet"}, HOSTS)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"tools": {"pay": {"access": "allow", "args": {"properties": {"a": {"maximun": 1}}}}}}, "maximum"),
        ({"tools": {"pay": {"access": "allow", "args": {"type": "int"}}}}, "not a JSON Schema"),
        ({"tools": {"pay": {"access": "allow", "hosts": ["https://a.example"]}}}, "no scheme"),
        ({"models": {"m": {"externl": False}}}, "external"),
        ({"notices": {"held": "Wait."}}, "assessment_id"),
    ],
)
def test_a_rule_that_would_not_do_what_it_says_is_an_error(keys, named):
    with pytest.raises(PolicyError, match=named):
        load_policy(write_policy(**keys))


def test_a_reference_outside_the_schema_denies():
    assert broken_keyword({"$ref": "urn:elsewhere"}, {}) == "$ref"
