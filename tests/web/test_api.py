import json

import pytest

from assurance.testing import assert_decided_by
from tests.support.cli import assure_json
from tests.support.items import CARD, FACT, WRONG, row

ASSESS = "/api/v1/assessments"
PLACE = "?app=bank&session=s1"


def test_from_assessment_to_delivery(proxied):
    app, reviewer = proxied.of("bot@apps.example"), proxied.of("reviewer@bank.example")
    held = app.post(ASSESS + PLACE, json=row("a/1", WRONG)).json()
    assert (held["route"], held["status"], held["released"]) == ("HUMAN_REVIEW", "PENDING", False)
    assert proxied.post(f"a/1/delivery{PLACE}", app).status_code == 202
    assert [one["id"] for one in reviewer.get("/api/v1/reviews").json()["items"]] == ["a/1"]
    assert reviewer.get(f"{ASSESS}/a/1/packet").json()["content"] == WRONG
    assert proxied.post("a/1/approve", reviewer, reason="checked").json()["status"] == "APPROVED"
    assert proxied.post("a/1/reject", reviewer, reason="late").status_code == 409

    assert proxied.post("a/1/delivery?app=bank&session=s2", app).status_code == 404
    assert proxied.post(f"a/1/delivery{PLACE}", proxied.of("other@apps.example")).status_code == 404
    first, second = (proxied.post(f"a/1/delivery{PLACE}", app) for _ in range(2))
    assert (first.json()["content"], second.json()["content"], second.status_code) == (WRONG, None, 409)
    retried = app.post(ASSESS + PLACE, json=row("a/1", WRONG)).json()
    assert retried == held | {"status": "APPROVED", "delivered": True}
    verdict = assure_json("why", "a/1")[0]["history"][1]
    assert (verdict["reviewer"], verdict["identity"][:3]) == ("reviewer@bank.example", "iap")


def test_a_submitter_gets_codes_and_never_text(proxied):
    app = proxied.of("bot@apps.example")
    made = app.post(ASSESS, json=row(content=WRONG))
    closed = [
        "/api/v1/reviews",
        f"{ASSESS}/A-1/packet",
        "/items/A-1",
        "/why/A-1",
        "/recall/A-1",
        "/search",
        "/overview",
    ]
    replies = [made, app.get(f"{ASSESS}/A-1"), app.get("/?done=A-1"), *map(app.get, closed)]
    assert [reply.status_code for reply in replies] == [200, 200, 303] + [403] * len(closed)
    assert made.json()["findings"][0]["code"]
    assert not any("3.25" in reply.text or "Everyday" in reply.text for reply in replies)
    for action, more in (("approve", {}), ("edit", {"content": FACT})):
        assert proxied.post(f"A-1/{action}", app, reason="mine", **more).json()["code"] == "NO_ROLE"


def test_a_submitter_can_neither_see_nor_follow_anothers_item(proxied):
    mine, other = proxied.of("bot@apps.example"), proxied.of("other@apps.example")
    made = mine.post(ASSESS, json=row(content=WRONG)).json()
    unknown = other.get(f"{ASSESS}/no-such-item")
    for id in ("A-1", made["assessment_id"]):
        assert (other.get(f"{ASSESS}/{id}").json(), unknown.status_code) == (unknown.json(), 404)
    assert other.post(ASSESS, json=row()).status_code == 409
    assert mine.post(ASSESS + PLACE, json=row(content=WRONG)).status_code == 409
    assert mine.post(ASSESS, json=row()).json()["released"]


def test_a_caller_cannot_choose_another_name(proxied):
    app = proxied.of("bot@apps.example")
    assert app.post(ASSESS, json=row(requester="someone")).status_code == 403
    app.post(ASSESS, json=row(content=WRONG))
    assert assure_json("why", "A-1")[0]["item"]["requester"] == "bot@apps.example"
    assert proxied.post("A-1/delivery?requester=someone", app).status_code == 403
    reviewer = proxied.of("reviewer@bank.example")
    assert (
        proxied.post("A-1/approve", reviewer, reason="ok", reviewer="second@bank.example").status_code == 403
    )
    assert reviewer.post(ASSESS, json=row("A-2")).status_code == 403


@pytest.mark.parametrize("who", ["bot@apps.example", "reviewer@bank.example", "auditor@bank.example"])
def test_an_attempt_on_an_r4_is_rejected_and_recorded(proxied, who):
    proxied.of("bot@apps.example").post(ASSESS, json=row(content=CARD))
    reply = proxied.post("A-1/approve", proxied.of(who), reason="urgent")
    assert (reply.status_code, reply.json()["decision"]) == (403, "OVERRIDE_REJECTED")
    assert_decided_by(reply.json(), "hard_policy_gate", "FIN-AI-004")
    assert assure_json("why", "A-1")[0]["history"][-1]["reviewer"] == who


def test_the_tokens_holder_names_requester_and_reviewer(console):
    console.api.post(ASSESS, json=row(content=WRONG, requester="user-1"))
    assert console.post("A-1/approve", reason="ok", reviewer="user-1").json()["code"] == "SELF_APPROVAL"
    assert console.post("A-1/claim", reviewer="r-1").json()["decision"] == "CLAIMED"
    assert console.post("A-1/unclaim", reviewer="r-2").status_code == 409
    assert (
        console.post("A-1/edit", reason="typo", content=FACT, reviewer="r-1").json()["status"] == "RELEASED"
    )
    # The submitter still has the wording that was replaced, and sends what is `released`.
    assert not console.api.get(f"{ASSESS}/A-1").json()["released"]
    assert console.api.post(f"{ASSESS}/A-1/delivery?requester=user-1").json()["content"] == FACT
    assert console.api.post(ASSESS, json=row(content=FACT, requester="user-1")).json()["released"]


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"\xff",
        b"[" * 100_000,
        json.dumps(row(id="", content=CARD)),
        json.dumps(row(content=[CARD])),
        json.dumps(row(content="\ud800")),
        json.dumps(row(meta={"k": "\ud800"})),
        json.dumps(row(requester="\ud800")),
        json.dumps(row(sources=[{"text": CARD, "fetched_at": CARD}])),
        json.dumps(row(source_fetched_at={CARD: "never"})),
        json.dumps(row(numeric_claims=[{"value": float("nan")}])),
        json.dumps(row(extra=json.loads("[" * 400 + "]" * 400))),
    ],
    ids=range(13),
)
def test_bad_input_is_refused_without_being_quoted(console, body):
    reply = console.api.post(ASSESS, content=body, headers={"content-type": "application/json"})
    assert reply.status_code in (400, 422)
    assert reply.json()["detail"]
    assert "4111" not in reply.text


def test_text_that_cannot_be_stored_is_refused_in_a_verdict(console):
    console.api.post(ASSESS, json=row(content=WRONG))
    for fields in (
        {"reason": " "},
        {"reason": "ok", "reviewer": "a\nb"},
        {"reason": "\ud800"},
        {"reson": "ok"},
    ):
        body, headers = json.dumps(fields), {"content-type": "application/json"}
        assert console.api.post(f"{ASSESS}/A-1/approve", content=body, headers=headers).status_code in (
            400,
            422,
        )
    assert console.api.get(f"{ASSESS}/%00").status_code == 404


def test_the_document_and_the_probes_need_no_identity(console, tmp_path):
    anyone = console.client()
    document = anyone.get("/openapi.json").json()
    assert {ASSESS, f"{ASSESS}/{{id}}", f"{ASSESS}/{{id}}/approve", "/health", "/ready"} <= document[
        "paths"
    ].keys()
    assert document["paths"][ASSESS]["post"]["security"]
    assert [anyone.get(path).status_code for path in ("/health", "/ready")] == [200, 200]
    (tmp_path / ".assurance" / "ledger.db.key").unlink()
    unready = anyone.get("/ready")
    assert (unready.status_code, anyone.get("/health").status_code) == (503, 200)
    assert "ledger.db" not in unready.text


def test_after_a_blocked_edit_the_items_id_reaches_what_waits_but_cannot_approve_it(console):
    held = console.api.post("/api/v1/assessments", json=row(content=WRONG)).json()["assessment_id"]
    assert console.post("A-1/edit", content=CARD, reason="a slip").json()["status"] == "BLOCKED"
    assert console.post("A-1/approve", reason="fine").json()["decision"] == "OVERRIDE_REJECTED"
    assert console.post("A-1/claim").json()["assessment_id"] == held
    assert console.post("A-1/edit", content="", reason="a slip").json()["decision"] == "EDITED"
    rejected = console.post("A-1/reject", reason="wrong").json()
    assert (rejected["assessment_id"], rejected["status"]) == (held, "REJECTED")
