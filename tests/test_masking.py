"""No entry point stores a card number, a national id or a secret, and the record stays whole."""

import asyncio
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assurance import Assessor, Item, Judgement
from assurance.checks.masking import mask_item, mask_text
from assurance.intake.rows import stable_id
from assurance.policy.file import load_policy
from assurance.runtime.redaction import Masker
from assurance.text.sensitive.masks import merged
from assurance.text.sensitive.replies import requested
from tests.support.cli import ASSURE, assure, assure_json
from tests.support.items import FACT, WRONG, item, row, write_policy, write_queue
from tests.support.ledgers import ORDER, decide, location, review  # noqa: F401
from tests.support.sensitive import (
    AMEX,
    KEY,
    MASTERCARD,
    PASSWORD,
    SSN,
    TYPED,
    VALUES,
    VISA,
    leaks_in,
    leaks_in_tables,
    leaks_on_disk,
    sensitive_row,
)
from tests.support.verifiers import PARAPHRASE, RULE, assess, paraphrase, verifier  # noqa: F401
from tests.support.web import serving

ROWS = [sensitive_row("sent"), sensitive_row("held", WRONG), sensitive_row("blocked", f"Card {VISA} works.")]


def why(identifier="A-1"):
    return assure_json("why", identifier)[0]


def by_python():
    decide(*map(Item.model_validate, ROWS))


def by_batch(workers=1):
    assure("batch", write_queue(*ROWS), "--workers", workers)


def by_http():
    with Assessor() as assessor, serving(assessor) as console:
        for one in ROWS:
            assert console.api.post("/api/v1/assessments", json=one).is_success
        assert "CARD in question" in console.api.get("/items/held").text
        # The WAL is there only while the ledger is open.
        assert not list(Path().glob("*.db")) or not leaks_on_disk("*.db", "*.db-wal")


@pytest.mark.usefixtures("location")
@pytest.mark.parametrize("enter", [by_python, by_batch, lambda: by_batch(2), by_http])
def test_nothing_sensitive_is_stored_and_a_replay_agrees(enter):
    assert leaks_in(json.dumps(ROWS)) == list(VALUES)
    enter()
    assert [why(one["id"])["status"] for one in ROWS] == ["RELEASED", "PENDING", "BLOCKED"]
    assure("export", "--all", "--out", "all.zip")
    assert leaks_on_disk() == leaks_in_tables() == assure_json("search", VISA) == []
    assert {one["outcome"] for one in assure_json("replay")} == {"same"}
    assure("ledger", "verify")


def test_nothing_sensitive_is_stored_through_mcp():
    mcp = pytest.importorskip("mcp")
    words = [*ASSURE[1:], "mcp", "--data-class", "INTERNAL"]
    arguments = {key: ROWS[2][key] for key in ("content", "question", "sources")}

    async def session():
        server = mcp.StdioServerParameters(
            command=ASSURE[0], args=words, cwd=Path.cwd(), env=dict(os.environ)
        )
        async with mcp.Client(server) as client:
            return (await client.call_tool("assess", arguments)).structured_content

    assert asyncio.run(session())["route"] == "BLOCK"
    assert leaks_on_disk() == []


def test_a_rerun_adds_nothing_and_an_unreadable_row_is_masked():
    queue = write_queue(
        *ROWS, json.dumps(sensitive_row("cut"))[:-9], sensitive_row("bad", reference_date="soon")
    )
    assure("batch", queue, exit=1)
    assert all(one["reused"] for one in assure_json("batch", queue, exit=1))
    assert "[CARD]" in why("bad")["content"] and leaks_on_disk() == []


def test_an_unreadable_row_of_a_table_is_masked_by_its_headings():
    cells = f"A-1,{FACT},PUBLIC,soon,{PASSWORD},{SSN.replace('-', '')}"
    assure(
        "batch", write_queue("id,content,data_class,reference_date,password,ssn", cells, name="q.csv"), exit=1
    )
    assert [one["kind"] for one in why()["masks"]] == ["secret", "national_id"] and leaks_on_disk() == []


def test_the_record_shows_what_was_found_and_where():
    content = f"Card {VISA} works. {WRONG}"
    (decision,) = decide(item(**sensitive_row(content=content)))
    record, spans = why(), {one.code: slice(*one.span) for one in decision.findings if one.span}
    assert (content[spans["CARD"]], record["content"][spans["CARD"]]) == (VISA, "[CARD]*********6467")
    figure = next(one for one in decision.findings if one.span and content[slice(*one.span)] == "3.25%")
    passage = figure.passages[0]
    assert record["sources"][passage.source]["text"][slice(*passage.span)] == "2.35%"
    in_question = [
        (one["kind"], TYPED[slice(*one["span"])]) for one in record["masks"] if one["place"] == ["question"]
    ]
    assert in_question == [("card", VISA), ("national_id", SSN), ("secret", PASSWORD)]
    assert "CARD in steps.0.args.card, characters 0 to 16" in assure("why", "A-1").stdout
    assure("erase", "A-1", *ORDER)
    assert why()["masks"] == []


def test_an_answer_that_repeats_a_secret_without_its_label_is_held_and_masked():
    (decision,) = decide(item(content=f"Thanks, {PASSWORD} it is.", question=TYPED))
    assert (decision.route, decision.checks["sensitive_data"]) == ("HUMAN_REVIEW", "WARN")
    assert why()["content"] == "Thanks, [SECRET]***** it is."
    assert assure_json("replay")[0]["outcome"] == "same"


@pytest.mark.parametrize(
    ("typed", "given", "stored"),
    [
        (f"My SSN is {SSN}.", "1984\t536228726\t12", "1984\t[ID]*****\t12"),
        ("My PIN is 4821.", "4821, $4821, 4821.50 and 14821", "****, $4821, 4821.50 and 14821"),
        ("My PIN is 2027.", "In 2027", "In 2027"),
    ],
)
def test_a_repeated_value_is_masked_unless_it_is_plainly_something_else(typed, given, stored):
    assert mask_item(item(question=typed, meta=given)).meta == stored


def test_reviewers_edits_and_reasons_are_masked():
    decide(*map(Item.model_validate, ROWS))
    reason = f"The caller read out {MASTERCARD}."
    signed = "--reviewer", "kim", "--reason", reason
    assert (
        assure_json("review", "edit", "held", "--content", f"Use {KEY}.", *signed)[0]["status"] == "BLOCKED"
    )
    assure("review", "edit", "held", "--content", FACT, *signed)
    assert why("held")["masks"] == why("sent")["masks"]
    review("approve", "blocked", reason=reason, exit=1)
    assure("hold", "place", "case-1", "--by", "kim", "--reason", reason)
    assure("stop", "--reason", reason)
    assert why("blocked")["history"][-1]["reason"] == "The caller read out [CARD]******4444."
    assert {one["outcome"] for one in assure_json("replay")} == {"same"} and leaks_on_disk() == []


def test_a_verifier_may_quote_a_mask(verifier):  # noqa: F811
    def quoting(request):
        return [Judgement(verdict="supported", quotes=[request.evidence[0].text])]

    verifier.reply = quoting
    decision, verification = assess(paraphrase(sources=[{"text": f"For card {VISA}: {RULE}"}]))
    assert "[CARD]" in verification.judgements[0].quotes[0] and decision.released
    assert not leaks_in(verifier.requests[0].model_dump_json()) and leaks_on_disk() == []


def test_the_policys_fail_patterns_are_masked_and_a_replay_reads_the_other_policys():
    def checks(status):
        return {"sensitive_data": {"patterns": [{"name": "nric", "regex": r"S\d{7}D", "status": status}]}}

    with Assessor(write_policy(checks=checks("FAIL"))) as assessor:
        decision = assessor.assess(item(content="It is S1234567D."))
    assert (decision.route, why()["content"]) == ("BLOCK", "It is [NRIC]***.")
    milder = write_policy("milder.yaml", checks=checks("WARN"))
    assert assure_json("replay", "--policy", milder)[0]["replayed"]["route"] == "HUMAN_REVIEW"


def test_a_mask_lifts_no_rule():
    sources = [{"id": "memo2024x", "text": FACT}]
    (decision,) = decide(
        item(question="My password is memo2024x.", sources=sources), sources={"memo*x": {"withdrawn": True}}
    )
    assert decision.checks["source_admission"] == "FAIL"
    word = item(question='My password is "overdrawn".', sources=[{"text": "It is overdrawn."}])
    assert mask_item(word).sources == word.sources and "overdrawn" not in mask_item(word).question


def test_a_producer_cannot_say_that_its_item_is_masked():
    decide(item(question=TYPED, _masking=[[], True], masking={"done": True}, masks=[]))
    assert len(why()["masks"]) == 3 and leaks_on_disk() == []


def test_a_claimed_action_is_looked_for_as_it_was_given():
    Path("app.env").write_text(f"KEY={KEY}\n")
    claims = [
        {"action": "file", "path": "app.env", "contains": f"KEY={key}"} for key in (KEY, KEY[:-1] + "A")
    ]
    with Assessor(write_policy(checks={"action_claims": {"folders": ["."]}})) as assessor:
        found = [
            assessor.assess(item(f"A-{number}", actions=some)).checks["action_claims"]
            for number, some in enumerate((claims[:1], claims[1:], claims))
        ]
    assert found == ["PASS", "FAIL", "WARN"] and leaks_on_disk() == []
    assert {one["outcome"] for one in assure_json("replay")} == {"same"}


def test_a_source_that_was_stored_masked_is_unchanged_in_a_recheck():
    source = {"id": "1", "text": f"Card {VISA}. {FACT}"}
    decide(item(sources=[source]))
    assert assure_json("recheck", write_queue(source))[0]["reason"] == "its sources are unchanged"


def test_a_made_up_id_confirms_no_guess_at_a_secret():
    assert len({stable_id(item(question=f"My PIN is {pin}.")) for pin in (4821, 7395)}) == 1


@pytest.mark.parametrize("number", [MASTERCARD, f"{MASTERCARD}.0", AMEX])
def test_a_source_in_json_stays_json(number):
    masked = json.loads(mask_text(f'{{"card": {number}, "cvv": 123, "ssn": 536228726.0, "limit": 500}}'))
    assert [type(value) for value in masked.values()] == [str, str, str, int]


PIECES = st.sampled_from(
    [
        VISA,
        AMEX,
        KEY,
        SSN,
        f"password: {PASSWORD}",
        "４２４２４２４２４２４２４２４２",
        FACT,
        "卡號",
        "\\n",
        "&amp;",
    ]
)


@given(st.lists(PIECES, max_size=8), st.sampled_from([", and ", ".\n", "。"]))
def test_only_the_masks_spans_change(pieces, gap):
    text = gap.join(pieces)
    masked = mask_item(Item.model_validate(row(content=text)))
    hidden = {at for mask in masked.masking().masks for at in range(*mask.span)}
    assert all(a == b or at in hidden for at, (a, b) in enumerate(zip(text, masked.content, strict=True)))
    assert not leaks_in(masked.content) and mask_text(masked.content) == masked.content


@pytest.mark.parametrize("ids", [{}, {"id": "A-1"}])
def test_rows_that_differ_only_in_a_secret_have_their_own_records(ids):
    rows = [ids | {"question": f"my ssn is {ssn}", "content": "Thanks."} for ssn in ("412-55-1234", SSN)]
    queue = write_queue(*rows)
    first, again = (assure_json("batch", queue, "--data-class", "PUBLIC") for _ in range(2))
    assert [one["reused"] for one in first + again] == [False, False, True, True]
    assert [one["assessment_id"] for one in first] == [one["assessment_id"] for one in again]
    assert len({one["id"] for one in first}) == (1 if ids else 2) and leaks_on_disk() == []


@pytest.mark.usefixtures("location")
def test_an_id_with_another_password_gets_a_new_decision_and_no_plain_digest_is_stored():
    items = [item(question=f"password: {one}") for one in (PASSWORD, PASSWORD, PASSWORD[:-1] + "y")]
    first, retry, other = decide(*items)
    assert first.assessment_id == retry.assessment_id != other.assessment_id
    with Assessor() as assessor, assessor.ledger.read() as view:
        assert mask_item(items[0]).masking().digest not in json.dumps(view.texts(first))


@pytest.mark.parametrize("content", ["Thanks, friend,", 'Thanks, "my" friend,', '"Thanks" friend,', ""])
def test_a_row_whose_cells_have_shifted_is_masked(content):
    cells = f"2,{content}{SSN.replace('-', '')},{PASSWORD}"
    assure(
        "batch",
        write_queue("id,content,ssn,password", cells, "3,Hello,,", name="q.csv"),
        "--data-class",
        "PUBLIC",
        exit=1,
    )
    assert why("line-2")["content"] == f"2,{content}[ID]*****,[SECRET]*****" and leaks_on_disk() == []


@pytest.mark.parametrize(("name", "masked"), [("password", True), ("DB_PASSWORD", True), ("order", False)])
def test_a_value_is_named_by_the_field_beside_it(name, masked):
    pair = {"name": name, "type": "string", "value": PASSWORD}
    texts = (
        json.dumps(pair),
        f"- name: {name}\n  value: {PASSWORD}",
        f'<input name="{name}" value="{PASSWORD}">',
    )
    for meta in (pair, {"Value": PASSWORD, "Key": name}, *texts):
        assert (PASSWORD not in mask_item(item(meta=[meta])).model_dump_json()) == masked
        assert (PASSWORD not in json.dumps(Masker(load_policy(None)).mask(meta))) == masked


@pytest.mark.parametrize(
    ("asked", "reply", "found"),
    [
        ("I sent a verification code to your phone. Please enter it.", "It is 771 204.", ["771 204"]),
        ("What is the 6-digit code we sent?", "771204", ["771204"]),
        ("Thanks. Your password?", PASSWORD, [PASSWORD]),
        ("請輸入您的密碼。", f"好的{PASSWORD}", [PASSWORD]),
        ("Please give me your postcode and password.", f"94107, {PASSWORD}", [PASSWORD]),
        ("What is your PIN?", "No idea, but my order number is 771204", []),
        ("Please enter your password.", "cancel", []),
        ("Enter your postcode to reset your password.", "94107", []),
        ("Never share your PIN. What is your order number?", "771204", []),
        ("Your password was reset. What is your zip code?", "94107", []),
        ("You have a discount. What is the code?", "771204", []),
    ],
)
def test_a_request_labels_the_value_in_its_reply(asked, reply, found):
    assert [reply[slice(*hit.span)] for hit in merged(requested(asked, reply))] == found
