import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from assurance.errors import InputError
from assurance.web.identity import IAP_ISSUER, Client, Oidc
from tests.support.cli import assure
from tests.support.web import AUDIENCE, listener, serving

ME, WHO = "/api/v1/me", "reviewer@bank.example"
NOW = int(time.time())
FAULTS = {
    "expired": {"iat": NOW - 700, "exp": NOW - 100},
    "not yet issued": {"iat": NOW + 3_600, "exp": NOW + 4_000},
    "no expiry": {"exp": None},
    "wrong audience": {"aud": "/projects/1/locations/asia-east1/services/other"},
    "no audience": {"aud": None},
    "wrong issuer": {"iss": "https://issuer.example"},
    "no subject": {"sub": None},
    "another key": {"key": ec.generate_private_key(ec.SECP256R1())},
    "unknown key": {"key": ec.generate_private_key(ec.SECP256R1()), "kid": "k9"},
}


@pytest.fixture
def oidc(staffed, provider):
    on = listener()
    client = Client(f"http://127.0.0.1:{on.getsockname()[1]}", "secret")
    with serving(staffed, Oidc(provider.url, AUDIENCE, client), on=on) as running:
        running.me = lambda token: running.client(authorization=f"Bearer {token}").get(ME)
        yield running


def test_iap_vouches_for_a_name_and_its_keys_are_fetched_once(proxied, provider):
    for _ in range(3):
        assert proxied.of(WHO).get(ME).json() == {
            "name": WHO,
            "identity": "iap, with keys from 127.0.0.1",
            "roles": ["reviewer"],
        }
    assert provider.fetches == 1


def test_a_faulty_token_gets_nothing(proxied, oidc, provider):
    assert oidc.me(provider.token(WHO)).json()["identity"] == f"oidc {provider.url}"
    for name, fault in FAULTS.items():
        by_iap, by_oidc = (
            proxied.client(**provider.iap(WHO, **fault)).get(ME),
            oidc.me(provider.token(WHO, **fault)),
        )
        assert (by_iap.status_code, by_oidc.status_code) == (401, 401), name
    assert proxied.client(**provider.iap(WHO, exp=NOW + 86_400)).get(ME).status_code == 401
    assert oidc.me(provider.token(WHO, aud=[AUDIENCE, "other"], azp="other")).status_code == 401


def test_an_unsigned_or_symmetric_token_gets_nothing(proxied):
    claims = {"iss": IAP_ISSUER, "aud": AUDIENCE, "sub": "1", "email": WHO, "iat": NOW, "exp": NOW + 600}
    forged = [
        jwt.encode(claims, key, name, {"kid": "k1"}) for key, name in ((None, "none"), ("k" * 32, "HS256"))
    ]
    for token in (*forged, "a.b.c", "x"):
        assert proxied.client(**{"x-goog-iap-jwt-assertion": token}).get(ME).status_code == 401


def test_a_bare_identity_header_gets_nothing(proxied, oidc, console):
    bare = {"x-goog-authenticated-user-email": f"accounts.google.com:{WHO}", "x-forwarded-email": WHO}
    for server in (proxied, oidc, console):
        assert server.client(**bare).get(ME).status_code == 401


def test_a_signed_in_person_has_no_role_until_the_policy_names_them(proxied, oidc, provider):
    stranger = proxied.of("stranger@bank.example")
    assert {stranger.get(path).status_code for path in (ME, "/", "/checkup", "/api/v1/reviews")} == {403}
    for unverified in (False, None, "false"):
        assert oidc.me(provider.token(WHO, email_verified=unverified)).status_code == 403


def test_without_the_providers_keys_nobody_gets_in(proxied, provider):
    provider.up = False
    assert proxied.of(WHO).get(ME).status_code == 503


def test_a_browser_signs_in_and_lands_where_it_was_going(oidc, provider):
    provider.email, browser = WHO, oidc.client()
    page = browser.get("/search?q=saver", follow_redirects=True)
    assert (page.status_code, str(page.url)) == (200, f"{oidc.url}/search?q=saver")
    assert WHO in page.text
    assert browser.get("/auth/login?next=//127.0.0.1:1/", follow_redirects=True).url == f"{oidc.url}/"


def test_a_sign_in_that_began_elsewhere_is_refused(oidc, provider):
    provider.email, browser = WHO, oidc.client()
    assert browser.get("/auth/callback?code=c&state=s").status_code == 401
    provider.changes = {"nonce": "another"}
    assert browser.get("/", follow_redirects=True).status_code == 401


def test_an_issuer_must_be_what_it_says_and_use_tls(provider):
    with pytest.raises(InputError, match="calls itself"):
        Oidc(f"{provider.url}/", AUDIENCE)
    with pytest.raises(InputError, match="https://"):
        Oidc(provider.url, AUDIENCE, Client("http://console.example"))


@pytest.mark.parametrize(
    "options",
    [
        ("--host", "0.0.0.0"),
        ("--host", "::"),
        ("--host", ""),
        ("--oidc-audience", "x"),
        ("--iap-audience", "x"),
    ],
)
def test_it_refuses_to_start_with_no_way_to_verify_identities(options, tmp_path):
    assert "audience" in assure("serve", "--port", 0, *options, exit=2).stderr
    assert not list(tmp_path.iterdir())
