import pytest

from assurance import Assessor
from assurance.web.identity import Iap
from tests.support.items import TODAY, write_policy
from tests.support.ledgers import location as location
from tests.support.web import AUDIENCE, Provider, serving

ROLES = {
    "submitter": ["*@apps.example"],
    "reviewer": ["reviewer@bank.example", "second@bank.example"],
    "auditor": ["auditor@bank.example"],
}


@pytest.fixture
def console(assessor):
    """With the start-up token, on the default policy."""
    with serving(assessor) as running:
        yield running


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def staffed():
    """An assessor whose policy names people."""
    with Assessor(write_policy(audit_rate=0, review={"roles": ROLES}), as_of=TODAY) as assessor:
        yield assessor


@pytest.fixture
def proxied(staffed, provider):
    """Behind IAP. `of(address)` is a client that the proxy vouches for."""
    with serving(staffed, Iap(AUDIENCE, f"{provider.url}/jwks_uri")) as running:
        running.of = lambda email: running.client(**provider.iap(email))
        yield running
