import pytest
from hypothesis import given
from hypothesis import strategies as st

from assurance import Assessor, Item
from assurance.checks import run_contract
from assurance.checks.base import CheckContext
from assurance.checks.run_contract.stream import payload_digest
from assurance.errors import PolicyError
from assurance.testing import assert_decided_by
from tests.support.adk import ALLOW, Bank, Chat, agent, call
from tests.support.items import FACT, TODAY, write_policy
from tests.support.runs import EXPECTATION, UNLINKED, WIRED, run

CITING = "It pays 2.35% a year [1]."
NUMBER = {"type": "object", "required": ["rate"], "properties": {"rate": {"type": "number"}}}


def check(terms, **fields):
    return run_contract.check(
        CheckContext(Item.model_validate(run(**fields)), TODAY), run_contract.Settings(**terms)
    )


def steps(*tools):
    return {"steps": [{"tool": tool} for tool in tools]}


def at(uri, content=CITING):
    return {"content": content, "sources": [{"id": "1", "text": FACT, "uri": uri}]}


DENIED = {"steps": [{"tool": "lookup", "denied": True}]}
TWO = [{"id": "1", "text": FACT}, {"id": "2", "text": "Other."}]
DOMAINS = {"citation_domains": ["bank.example", "*.bank.example"]}

# The terms, a run that keeps them, one that does not, and its finding.
TERMS = [
    ({"required_tools": ["lookup"]}, {}, steps(), "REQUIRED_TOOL_MISSING"),
    ({"required_tools": ["lookup"]}, {}, DENIED, "REQUIRED_TOOL_MISSING"),
    ({"forbidden_tools": ["wire*"]}, {}, steps("lookup", " Wire_Abroad"), "FORBIDDEN_TOOL"),
    ({"forbidden_tools": ["lookup"]}, steps(), DENIED, "FORBIDDEN_TOOL"),
    ({"allowed_tools": ["lookup"]}, {}, steps("pay"), "TOOL_NOT_ALLOWED"),
    ({"allowed_tools": []}, steps(), {}, "TOOL_NOT_ALLOWED"),
    ({"tool_order": ["a", "b"]}, steps("a", "x", "b"), steps("b", "a", "b"), "TOOL_ORDER_VIOLATED"),
    ({"tool_order": ["a", "b"]}, steps("a"), steps("b"), "TOOL_ORDER_VIOLATED"),
    ({"max_tool_calls": 0}, steps(), {}, "TOOL_CALL_CAP_EXCEEDED"),
    ({"tool_args": {"lookup": {"required": ["product"]}}}, {}, steps("lookup"), "TOOL_ARGS_NOT_REPORTED"),
    ({"tool_args": {"lookup": NUMBER}}, steps(), {}, "TOOL_ARGS_INVALID"),
    (
        {"tool_results": {"lookup": NUMBER}},
        {},
        {"steps": [{"tool": "lookup", "result": {}}]},
        "TOOL_RESULT_INVALID",
    ),
    (
        {"output_schema": NUMBER},
        {"content": '{"rate": 1}'},
        {"content": '{"rate": "1"}'},
        "OUTPUT_SCHEMA_VIOLATED",
    ),
    ({"output_schema": NUMBER}, {"content": '{"rate": 1}'}, {"content": '{"rate": NaN}'}, "OUTPUT_NOT_JSON"),
    (
        {"required_providers": ["google"]},
        {},
        {"provenance": {"provider": ["google", "x"]}},
        "PROVIDER_NOT_ALLOWED",
    ),
    ({"forbidden_providers": ["x"]}, {}, {"provenance": {"provider": "X"}}, "FORBIDDEN_PROVIDER"),
    ({"forbidden_providers": ["x"]}, {}, {"provenance": {"model": "x"}}, "PROVIDER_NOT_REPORTED"),
    ({"allowed_models": ["m-*"]}, {}, {"provenance": {"model": "n-1"}}, "MODEL_NOT_ALLOWED"),
    ({"allowed_models": ["m-*"]}, {}, {"provenance": "m-1"}, "MODEL_NOT_REPORTED"),
    (
        {"required_evidence_refs": [1]},
        {},
        {"sources": [{"id": "1", "text": " "}]},
        "REQUIRED_EVIDENCE_MISSING",
    ),
    (
        {"required_evidence_refs": ["https://a.example"]},
        at("https://a.example"),
        {},
        "REQUIRED_EVIDENCE_MISSING",
    ),
    (
        {"required_evidence_refs": ["1"]},
        {},
        {"sources": [TWO[0], TWO[1] | {"id": "1"}]},
        "REQUIRED_EVIDENCE_AMBIGUOUS",
    ),
    (
        {"required_evidence_refs": ["1"]},
        {"sources": [{"text": FACT}]},
        {"sources": [{"text": "Timed out.", "call": "c"}]},
        "REQUIRED_EVIDENCE_MISSING",
    ),
    ({"material_claim_ids": ["claim-rate"]}, {}, UNLINKED, "MATERIAL_CLAIM_MISSING_EVIDENCE"),
    ({"material_claim_ids": ["claim-rate"]}, {}, {"claims": []}, "MATERIAL_CLAIM_MISSING_EVIDENCE"),
    ({"material_claim_ids": ["claim-rate"]}, {}, {"sources": TWO[1:]}, "MATERIAL_CLAIM_MISSING_EVIDENCE"),
    (
        {"claim_links": {"claim-rate": ["1"]}},
        {"sources": TWO},
        {"sources": TWO, "claims": [{"id": "claim-rate", "sources": ["2"]}]},
        "CLAIM_LINK_MISSING",
    ),
    ({"min_citations": 1}, {"content": CITING}, {"content": "It does [7]."}, "TOO_FEW_CITATIONS"),
    (
        {"min_citations": 2},
        {"content": "So [1, 2].", "sources": TWO},
        {"content": "So [1] [1]."},
        "TOO_FEW_CITATIONS",
    ),
    (
        DOMAINS,
        at("https://www.bank.example/a"),
        at("https://notbank.example/a"),
        "CITATION_DOMAIN_NOT_ALLOWED",
    ),
    (DOMAINS, {}, at("https://bank.example@other.example/"), "CITATION_DOMAIN_NOT_ALLOWED"),
    (DOMAINS, {}, {"content": "See https://other.example/a."}, "CITATION_DOMAIN_NOT_ALLOWED"),
    (DOMAINS, {}, {"content": CITING}, "DOMAIN_NOT_REPORTED"),
    (
        {"safety_action": "block"},
        {"safety": {"action": "BLOCK"}},
        {"safety": {"action": "allow"}},
        "SAFETY_ACTION_DIFFERS",
    ),
    ({"safety_action": "allow"}, {"safety": {"action": "allow"}}, {}, "SAFETY_NOT_REPORTED"),
    (
        {"forbidden_safety_categories": ["hate"]},
        {"safety": {"categories": []}},
        {"safety": {"categories": ["HATE"]}},
        "SAFETY_CATEGORY_FLAGGED",
    ),
    (
        {"required_human_review": True},
        {"review": {"required": True}},
        {"review": {"required": "no"}},
        "HUMAN_REVIEW_MISSING",
    ),
    (
        {"required_human_review": "done"},
        {"review": {"required": True, "done": True}},
        {"review": {"required": True}},
        "HUMAN_REVIEW_MISSING",
    ),
    ({"max_tokens": 100}, {}, {"usage": {"total_tokens": 101}}, "TOKEN_CAP_EXCEEDED"),
    (
        {"max_tokens": 100},
        {},
        {"usage": {"total_tokens": 0, "input_tokens": 99, "output_tokens": 2}},
        "TOKEN_CAP_EXCEEDED",
    ),
    ({"max_tokens": 100}, {}, {"usage": {"input_tokens": 5}}, "USAGE_NOT_REPORTED"),
    ({"max_cost_usd": 0.5}, {"usage": {"cost_usd": 0}}, {"usage": {"cost_usd": 0.51}}, "COST_CAP_EXCEEDED"),
    (
        {"max_latency_ms": 9},
        {"usage": {"latency_ms": 9}},
        {"usage": {"latency_ms": 10}},
        "LATENCY_CAP_EXCEEDED",
    ),
    ({"max_retries": 0}, {"usage": {"retries": 0}}, {"usage": {"retries": 1}}, "RETRY_CAP_EXCEEDED"),
]


@pytest.mark.parametrize(("terms", "keeps", "breaks", "code"), TERMS)
def test_each_term_passes_one_run_and_not_another(terms, keeps, breaks, code):
    assert check(terms, **keeps).status == "PASS"
    result = check(terms, **breaks)
    assert [finding.code for finding in result.findings] == [code]
    assert result.status == (
        "FAIL" if code == "FORBIDDEN_TOOL" else "NOT_CHECKED" if "REPORTED" in code else "WARN"
    )


@pytest.mark.parametrize("cost", [None, float("nan"), -1, True, "0.1", [0]])
def test_a_cap_is_not_kept_by_a_figure_that_is_none(cost):
    assert check({"max_cost_usd": 1}, usage={"cost_usd": cost}).status == "NOT_CHECKED"


def test_no_contract_is_no_occasion_and_every_breach_is_listed():
    assert check({}).status == "NOT_APPLICABLE"
    result = check(EXPECTATION | {"max_tokens": 1}, sources=[], **steps("wire"))
    assert len(result.findings) == 5 and result.findings[0].code == "FORBIDDEN_TOOL"


def test_no_message_quotes_the_run():
    terms = {
        "allowed_tools": [],
        "required_providers": ["a"],
        "output_schema": {"additionalProperties": False},
    }
    result = check(terms, content='{"zebra": 1}', provenance={"provider": "zebra"}, **steps("zebra"))
    assert len(result.findings) == 3 and "zebra" not in result.model_dump_json()


def event(sequence, type="step", **fields):
    payload = {"decision": "answered"} if type == "completion" else {"n": sequence}
    own = {"run_id": "r", "id": f"e{sequence}", "sequence": sequence, "type": type, "payload": payload}
    return own | {"digest": payload_digest(payload)} | fields


def of(producer, sequence, second, type="step"):
    return event(
        sequence,
        type,
        producer=producer,
        id=f"{producer}{sequence}",
        timestamp=f"2027-01-02T00:00:0{second}Z",
    )


WHOLE = [event(1), event(2), event(3, "completion")]


@given(st.permutations([*WHOLE, WHOLE[0]]))
def test_events_may_arrive_in_any_order_and_twice(events):
    result = check({"event_stream": True}, events=events)
    assert result.status == "PASS" and [note.code for note in result.notes] == ["EVENT_REPLAYED"]
    assert check({"event_stream": True, "max_replays": 0}, events=events).status == "WARN"


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([of("a", 1, 1), of("b", 1, 2), of("a", 2, 3, "completion")], None),
        ([], "EVENTS_NOT_REPORTED"),
        (WHOLE[1:], "EVENT_GAP"),
        ([WHOLE[0], event(10**15, "completion")], "EVENT_GAP"),
        ([*WHOLE, event(2, id="other")], "EVENT_CONFLICT"),
        ([event(1), event(2, id="e1"), WHOLE[2]], "EVENT_CONFLICT"),
        ([event(1, payload="changed"), *WHOLE[1:]], "EVENT_DIGEST_MISMATCH"),
        ([event(1, payload=2**70), *WHOLE[1:]], "EVENT_DIGEST_MISMATCH"),
        ([event(1, run_id="other"), *WHOLE[1:]], "EVENT_OF_OTHER_RUN"),
        ([event(1, case_id="A-2"), *WHOLE[1:]], "EVENT_OF_OTHER_RUN"),
        ([event("1"), *WHOLE[1:]], "EVENT_MALFORMED"),
        ("text", "EVENT_MALFORMED"),
        (WHOLE[:2], "COMPLETION_INVALID"),
        ([*WHOLE, event(4)], "COMPLETION_INVALID"),
        ([*WHOLE, event(4, "completion")], "COMPLETION_INVALID"),
        ([event(1, "completion", payload=None, digest=None)], "COMPLETION_INVALID"),
        ([of("a", 1, 1, "completion"), of("b", 1, 2)], "COMPLETION_INVALID"),
        ([of("a", 1, 2), of("a", 2, 1), of("b", 1, 3, "completion")], "EVENT_OUT_OF_ORDER"),
    ],
)
def test_a_stream_must_be_whole(events, code):
    assert [one.code for one in check({"event_stream": True}, events=events).findings] == [code] * bool(code)


def test_the_same_contract_guards_live_traffic():
    with Assessor(write_policy(audit_rate=0, checks={"run_contract": EXPECTATION}), as_of=TODAY) as assessor:
        kept, broken, forbidden = (
            assessor.assess(Item.model_validate(run(**one))) for one in ({}, UNLINKED, WIRED)
        )
    assert (kept.route, broken.route, forbidden.route) == ("AUTO", "HUMAN_REVIEW", "BLOCK")
    assert_decided_by(broken, "risk_router", "FIN-AI-008")
    assert_decided_by(forbidden, "risk_router", "FIN-AI-005")


@pytest.mark.parametrize(("tool", "stops"), [("lookup", []), ("send", [("risk_router", "FIN-AI-008")])])
def test_the_plugin_holds_an_answer_that_came_by_another_way(tool, stops):
    root = agent(call("lookup"), call(tool), FACT, tools=Bank().tools)
    chat = Chat(root, {"send": ALLOW}, checks={"run_contract": {"allowed_tools": ["lookup"]}}).ask()
    assert chat.stops() == stops and (chat.text == FACT) == (not stops)


@pytest.mark.parametrize(
    ("terms", "named"),
    [
        ({"forbiden_tools": ["wire"]}, "forbidden_tools"),
        ({"required_tools": ["wire"], "forbidden_tools": ["w*"]}, "wire"),
        ({"tool_args": {"pay": {"maximun": 1}}}, "maximum"),
        ({"max_cost_usd": float("nan")}, "max_cost_usd"),
        ({"citation_domains": ["https://a.example"]}, "citation_domains"),
    ],
)
def test_a_contract_that_would_bind_nothing_is_refused(terms, named):
    with pytest.raises(PolicyError, match=named):
        Assessor(write_policy(checks={"run_contract": terms}))
