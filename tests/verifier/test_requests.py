"""When a verifier is asked, what it is shown, and what is on record when it fails."""

import asyncio
import json
import sys
import threading

import google.auth
import pytest
from google.oauth2.credentials import Credentials

from assurance import Assessor
from assurance.errors import PolicyError
from assurance.llm import retries
from assurance.policy.file import load_policy
from assurance.verifier import client
from tests.support.cli import assure
from tests.support.gemini import choosing, judging
from tests.support.items import CARD, MASKED_CARD, TODAY, item, write_policy
from tests.support.verifiers import (
    PARAPHRASE,
    SOURCES,
    USE,
    assess,
    on_record,
    paraphrase,
    supporting,
    verified_policy,
)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_WAIT_SECONDS", 0)


def test_a_function_is_asked_once_and_its_judgements_are_on_record(verifier):
    decision, verification = assess()
    assert (len(verifier.requests), verification.claims) == (1, (PARAPHRASE,))
    assert verification.judgements == tuple(supporting(verifier.requests[0]))
    assert verification.verifier == decision.engines["verifier"] and "verifier" in decision.trajectory


@pytest.mark.parametrize(
    "answer",
    [
        paraphrase(content="Hello!"),
        paraphrase(content=f"{PARAPHRASE} {CARD}"),
        paraphrase(operation="PROHIBITED"),
    ],
)
def test_none_is_asked_about_an_answer_with_no_claim_or_one_that_is_blocked_anyway(verifier, answer):
    assert (assess(answer)[1], verifier.requests) == (None, [])


@pytest.mark.parametrize("policy", ["default", "declared"])
def test_outside_the_plugin_a_key_in_the_environment_sends_nothing(gemini, policy):
    with Assessor(policy) as assessor:
        assessor.assess(paraphrase())
    assert not gemini.requests


def test_none_is_asked_during_a_stop(verifier, assessor):
    assure("stop", "--reason", "incident")
    decision, verification = assess()
    assert (decision.policy_id, verification.failure, verifier.requests) == ("FIN-AI-014", "stopped", [])


def test_sensitive_data_is_masked_in_the_request_as_it_is_on_record(verifier):
    answer = paraphrase(
        content=f"{PARAPHRASE} {CARD}", question=CARD, sources=[{"text": CARD.replace("active", "lost")}]
    )
    _, verification = assess(answer, policy={"checks": {"sensitive_data": {"role": "unused"}}})
    (request,) = verifier.requests
    assert "4111" not in request.model_dump_json() and "*1111 is lost" in request.model_dump_json()
    assert MASKED_CARD in verification.claims


@pytest.mark.parametrize("use", [USE, "gemini"])
def test_where_the_policy_forbids_asking_the_checks_decide_alone(verifier, gemini, use):
    inside = {"egress": {"PUBLIC": {"destinations": ["requester"]}, "SENSITIVE": {"destinations": ["*"]}}}
    for answer in (paraphrase(), paraphrase(data_class="SENSITIVE")):
        decision, verification = assess(answer, use, inside)
        assert (decision.route, verification) == ("HUMAN_REVIEW", None)
    assert not verifier.requests and not gemini.requests
    assert assess(answer, use, inside | {"models": {"*": {"external": False}}})[1].judgements


def fail(error):
    raise error


async def slowly(request):
    await asyncio.sleep(0)
    return supporting(request)


async def leave(_):
    sys.exit()


async def be_cancelled(_):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("reply", "failure"),
    [
        (slowly, None),
        (lambda request: (one.model_dump() for one in supporting(request)), None),
        (lambda _: [], "wrong_count"),
        (lambda request: supporting(request) * 2, "wrong_count"),
        (lambda _: None, "malformed_reply"),
        (lambda _: [{"verdict": "fine"}], "malformed_reply"),
        (lambda _: [{"verdict": "supported", "quotes": ["x" * 2_000_000]}], "too_large"),
        (lambda request: fail(ValueError(request.answer)), "error"),
        (lambda _: fail(ConnectionError()), "connection_error"),
        (lambda _: next(iter(())), "error"),
        (lambda _: sys.exit(), "error"),
        (leave, "error"),
        (be_cancelled, "error"),
    ],
)
def test_whatever_a_function_does_gives_judgements_or_a_fixed_code(verifier, caplog, reply, failure):
    verifier.reply = reply
    verification = assess()[1]
    assert (verification.failure, bool(verification.judgements)) == (failure, not failure)
    assert len(verifier.requests) == 1 and PARAPHRASE not in caplog.text


@pytest.mark.parametrize("kind", ["plain", "async", "async, but blocking"])
def test_a_function_that_hangs_times_out(verifier, kind):
    done = threading.Event()

    async def hang(_):
        await asyncio.Event().wait() if kind == "async" else done.wait()

    verifier.reply = (lambda _: done.wait()) if kind == "plain" else hang
    try:
        assert assess(timeout_seconds=0.2)[1].failure == "timeout"
    finally:
        done.set()


def test_a_request_over_the_limit_is_not_sent(verifier):
    assert (assess(max_request_chars=50)[1].failure, verifier.requests) == ("too_large", [])


def test_the_budget_is_a_rate_and_so_comes_back(verifier, monkeypatch):
    with Assessor(verified_policy(requests_per_minute=1, timeout_seconds=20), as_of=TODAY) as assessor:

        def failure(id):
            return on_record(assessor, assessor.assess(paraphrase(id))).failure

        assert [failure("1"), failure("2")] == [None, "budget_spent"]
        now = retries.time.monotonic
        monkeypatch.setattr(retries.time, "monotonic", lambda: now() + 60)
        assert [failure("3"), failure("4")] == [None, "budget_spent"]


def test_gemini_gets_structured_output_and_the_span_has_no_content(gemini, spans):
    _, verification = assess(use="gemini", timeout_seconds=8)
    (request,) = gemini.requests
    assert request["generationConfig"]["responseSchema"] and "tools" not in request
    assert (verification.verifier, gemini.headers["X-Server-Timeout"]) == ("gemini-3.5-flash@v7", "10")
    span, root = (
        next(one for one in spans() if one.name == name)
        for name in ("verifier.request", "release_assessment")
    )
    assert dict(span.attributes) == {
        "openinference.span.kind": "LLM",
        "assurance.model": "gemini-3.5-flash@v7",
        "assurance.claims": 1,
        "assurance.input_tokens": 500,
        "assurance.output_tokens": 40,
    }
    assert span.parent == root.context and root.start_time <= span.start_time < span.end_time


@pytest.mark.parametrize(
    ("replies", "failure"),
    [
        ([503, 429, None], None),
        ([503, 503, 503], "http_503"),
        ([400], "http_400"),
        (["All fine."], "malformed_reply"),
        ([b'{"candidates": [{"finishReason": "SAFETY"}]}'], "malformed_reply"),
        (['{"judgements": []}'], "wrong_count"),
    ],
)
def test_only_a_transient_error_is_retried(gemini, spans, replies, failure):
    gemini.verify = lambda request: replies[len(gemini.requests) - 1] or judging()(request)
    assert (assess(use="gemini")[1].failure, len(gemini.requests)) == (failure, len(replies))
    (span,) = (one for one in spans() if one.name == "verifier.request")
    assert span.attributes.get("assurance.failure") == failure


def test_a_server_that_keeps_failing_is_left_alone_for_a_while(gemini, monkeypatch):
    monkeypatch.setattr(client, "_PAUSE_AFTER", 2)
    gemini.verify = lambda _: 503
    with Assessor(verified_policy("gemini", attempts=1), as_of=TODAY) as assessor:
        failures = [on_record(assessor, assessor.assess(paraphrase(id))).failure for id in "123"]
        assert failures == ["http_503", "http_503", "unavailable"]
        gemini.verify, now = judging(), retries.time.monotonic
        monkeypatch.setattr(retries.time, "monotonic", lambda: now() + client._PAUSE_SECONDS)
        assert on_record(assessor, assessor.assess(paraphrase("4"))).failure is None


def decide_in_region():
    """What went wrong for the verifier and for the planner, under a policy that allows one region."""
    keys = {name: {"region": "asia-east1"} for name in ("verifier", "planner")}
    keys["verifier"]["use"] = "gemini"
    policy = write_policy(region="asia-east1", egress={"PUBLIC": {"regions": ["asia-east1"]}}, **keys)
    with Assessor(policy, planner="gemini", as_of=TODAY) as assessor:
        verification = on_record(assessor, assessor.assess(paraphrase()))
        return verification.failure, assessor.assess(item("2", "Hello!", sources=SOURCES)).plan.fallback


def test_an_api_key_can_promise_no_region_so_nothing_is_sent(gemini):
    assert (decide_in_region(), gemini.requests) == (("region_needs_vertex_ai",) * 2, [])


def test_vertex_ai_is_given_the_policys_region_and_not_the_environments(gemini, monkeypatch):
    monkeypatch.setattr(google.auth, "default", lambda **_: (Credentials("no one's"), "bank"))
    monkeypatch.delenv("GOOGLE_API_KEY")
    variables = {"GENAI_USE_ENTERPRISE": "1", "CLOUD_PROJECT": "bank", "CLOUD_LOCATION": "us-central1"}
    for name, value in (variables | {"VERTEX_BASE_URL": gemini.url}).items():
        monkeypatch.setenv(f"GOOGLE_{name}", value)
    gemini.reply = choosing(lambda _: [])
    assert decide_in_region() == (None, None)
    assert len(gemini.paths) > 1 and all("/locations/asia-east1/" in path for path in gemini.paths)


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"verifier": {"use": "gemeni"}}, "auto, none, gemini, nli"),
        ({"verifier": {"model": "gemini-3.5-pro"}}, "use: gemini"),
        ({"verifier": {"use": "no_such_module:verify"}}, "a function of one request"),
        ({"checks": {"entailment": {"role": "advisory"}}}, "verifier: {use: nli}"),
        ({"checks": {"entailment": None}}, "verifier: {use: nli}"),
    ],
)
def test_a_verifier_that_cannot_be_used_is_an_error_at_the_start(keys, remedy):
    with pytest.raises(PolicyError) as caught:
        Assessor(write_policy(**keys))
    assert (
        remedy in str(caught.value)
        and remedy in assure("policy", "show", "--policy", "policy.yaml", exit=2).stderr
    )


def test_a_copy_of_an_earlier_preset_still_loads():
    policy = load_policy(write_policy(checks={"entailment": {"role": "unused", "threshold": 0.8}}))
    assert "entailment" not in json.dumps(policy.as_json())
