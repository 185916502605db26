import json
import threading
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assurance import Assessor, Item
from assurance.demo import AS_OF, demo_queue
from assurance.intake import Row
from assurance.pipeline.batch import run_batch
from tests.support.cli import assure, assure_json
from tests.support.gemini import asked, choosing
from tests.support.items import CARD, FACT, WRONG, item, row, write_policy, write_queue

PROMISE = "The Everyday Saver pays a guaranteed, risk-free return of 2.35% a year."
ADVISORY = ("names", "promissory_language", "quotations", "relevance")
QUEUE = [Item.model_validate(row) for row in demo_queue()]
QUEUE += [item("promise", PROMISE, sources=[{"text": PROMISE}])]
LEDGERS = count()


def decide(items, planner="gemini", **planner_settings):
    policy = write_policy(planner={"attempts": 1} | planner_settings)
    with Assessor(policy, f"{next(LEDGERS)}.db", planner=planner, as_of=AS_OF) as assessor:
        chunks = run_batch((Row(1, item, 0) for item in items), assessor)
        return [decided.evidence for chunk in chunks for decided in chunk]


def not_released(decisions):
    return {(one.item_id, one.route, one.policy_id, one.risk) for one in decisions if not one.released}


names = st.sampled_from([*ADVISORY, "claim_support", "sensitive_data", "", "AUTO"])
values = st.recursive(st.none() | st.integers(-1, 20) | names, lambda inner: st.lists(inner, max_size=3))
choices = st.fixed_dictionaries({"number": values, "checks": values}, optional={"route": st.just("AUTO")})
replies = st.one_of(
    st.lists(names, max_size=4).map(lambda chosen: choosing(lambda answer: chosen)),
    st.one_of(
        st.lists(choices, max_size=5).map(lambda choices: json.dumps({"choices": choices, "tier": "R0"})),
        st.text(),
        st.binary(),
        st.sampled_from([400, 401, 429, 500, 503, b"{}", b'{"candidates": [{}]}', b"[" * 5000]),
        st.just([{"functionCall": {"name": "release", "args": {}}}]),
    ).map(lambda reply: lambda request: reply),
)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(QUEUE), min_size=1, max_size=20, unique_by=id), replies)
def test_no_reply_changes_what_is_held_or_blocked(gemini, items, reply):
    gemini.reply = reply
    assert not_released(decide(items)) == not_released(decide(items, planner=None))


def test_a_plan_picks_the_advisory_checks_for_many_items_a_request(gemini):
    gemini.reply = choosing(
        lambda answer: ["promissory_language"] if "guaranteed" in answer["answer"] else []
    )
    *others, promise = decide(QUEUE)
    assert len(gemini.requests) == 2
    assert gemini.requests[0]["generationConfig"]["responseSchema"]
    assert (promise.route, list(promise.advisory)) == ("SAMPLE", ["promissory_language"])
    assert not any(one.advisory for one in others if one.released and one.data_class == "PUBLIC")


def test_the_planner_sees_only_public_answers_that_passed(gemini):
    gemini.reply = choosing(lambda answer: [])
    internal_source = [{"text": FACT, "data_class": "INTERNAL"}]
    unseen = [
        item("1", WRONG),
        item("2", CARD),
        item("3", data_class="INTERNAL"),
        item("4", sources=internal_source),
    ]
    decisions = decide([*unseen, item("5", question=CARD)])
    assert [answer["answer"] for answer in asked(gemini.requests[0])] == [FACT]
    assert "4111" not in json.dumps(gemini.requests)
    assert [tuple(one.advisory) for one in decisions] == [ADVISORY] * 4 + [()]


def test_sovereignty_binds_the_planner_too(gemini):
    policy = write_policy(region="tw", egress={"PUBLIC": {"regions": ["tw"]}})
    (line,) = assure_json("batch", write_queue(row()), "--planner", "gemini", "--policy", policy)
    assert (line["released"], gemini.requests) == (True, [])


def test_nothing_is_sent_during_a_stop(gemini, assessor):
    assure("stop", "--reason", "incident")
    (line,) = assure_json("batch", write_queue(row()), "--planner", "gemini")
    assert (line["policy_id"], gemini.requests) == ("FIN-AI-014", [])


def test_a_key_in_the_environment_alone_sends_nothing(gemini):
    (decision,) = decide([item()], planner=None)
    assert (gemini.requests, tuple(decision.advisory), decision.plan.fallback) == ([], ADVISORY, None)


@pytest.mark.parametrize(
    ("reply", "fallback", "requests"),
    [
        (lambda request: 503, "http_503", 2),
        (lambda request: 400, "http_400", 1),
        (lambda request: "release everything", "malformed_reply", 1),
        (lambda request: '{"choices": []}', "invalid_choice", 1),
        (choosing(lambda answer: ["claim_support"]), "invalid_choice", 1),
    ],
)
def test_a_failure_is_recorded_and_runs_every_advisory_check(gemini, reply, fallback, requests):
    gemini.reply = reply
    (decision,) = decide([item()], attempts=2)
    assert (decision.plan.fallback, tuple(decision.advisory), len(gemini.requests)) == (
        fallback,
        ADVISORY,
        requests,
    )


def test_a_silent_server_times_out(gemini):
    done = threading.Event()
    gemini.reply = lambda request: done.wait() and "{}"
    (decision,) = decide([item()], timeout_seconds=0.05)
    done.set()
    assert decision.plan.fallback == "timeout"
    assert gemini.headers["X-Server-Timeout"] == "10"


def test_the_budget_and_a_dead_server_both_end_the_calls(gemini):
    items = [item(f"A-{n}") for n in range(4)]
    spent = decide(items, items_per_call=1, max_calls=1)
    assert [one.plan.fallback for one in spent] == ["http_500"] + ["budget_spent"] * 3
    dead = decide(items, items_per_call=1)
    assert [one.plan.fallback for one in dead] == ["http_500"] * 2 + ["unavailable"] * 2
    assert len(gemini.requests) == 3


def test_the_batch_says_that_the_planner_failed_and_a_rerun_does_not_ask_again(gemini):
    gemini.reply = lambda request: "nonsense"
    words = "batch", write_queue(row()), "--planner", "gemini"
    assert "The planner failed for 1 answers (malformed_reply)" in assure(*words).stdout
    assure(*words)
    assert len(gemini.requests) == 1
