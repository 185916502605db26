"""What a user types is stored only masked: on the ledger, and in ADK's own session store."""

import asyncio
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from google.adk.agents.run_config import RunConfig
from google.adk.sessions import DatabaseSessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import Workflow
from google.genai import types

from assurance.ledger import Ledger
from assurance.runtime.typed_values import TypedValues
from tests.adk.paying import REVIEW, approve
from tests.support.adk import ALLOW, HELLO, Chat, agent, call, content
from tests.support.cli import assure, assure_json
from tests.support.items import FACT
from tests.support.sensitive import (
    AMEX,
    KEY,
    MASTERCARD,
    PASSWORD,
    TAIWAN_ID,
    TYPED,
    VISA,
    leaks_in,
    leaks_on_disk,
)

INTERNAL = {"*": {"external": False}}
STORES = {
    "sqlite": lambda: SqliteSessionService("sessions.db"),
    "database": lambda: DatabaseSessionService("sqlite+aiosqlite:///sessions.db"),
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("models", [{}, INTERNAL])
@pytest.mark.parametrize("in_workflow", [False, True])
def test_the_session_store_and_the_ledger_get_only_masks(store, models, in_workflow):
    def sign_in(value: str, tool_context) -> dict:
        """Sign in."""
        tool_context.state["last"] = value
        return {"text": FACT, "echo": value}

    root = agent(call("sign_in", value=PASSWORD), FACT, tools=[sign_in])
    root = Workflow(name="flow", edges=[("START", root)]) if in_workflow else root
    chat = Chat(root, {"sign_in": ALLOW}, models=models)
    chat.runner.session_service = STORES[store]()
    file = types.Part.from_bytes(data=f"ID {TAIWAN_ID}".encode(), mime_type="text/plain")
    image = types.Part.from_bytes(data=b"\x89PNG\xff", mime_type="image/png")
    message = content(TYPED, f" Or card {AMEX[:7]}", AMEX[7:], file, image, role="user")

    async def run():
        options = {"state_delta": {"user:card": int(MASTERCARD), "plan": "saver"}}
        await chat.events_of(message, run_config=RunConfig(custom_metadata={"key": KEY}), **options)
        session = await chat.runner.session_service.get_session(
            app_name="bank", user_id="ann", session_id="s1"
        )
        await chat.runner.close()
        await chat.runner.session_service.close() if store == "database" else None
        return session

    session = asyncio.run(run())
    assert leaks_on_disk() == leaks_in(session.model_dump_json()) == []
    assert (session.state["user:card"], session.state["plan"]) == ("[CARD]******4444", "saver")
    parts = session.events[0].content.parts
    assert (parts[3].inline_data.data, parts[4]) == (b"ID [ID]******", image) and AMEX[:7] not in parts[
        1
    ].text
    assert session.state["last"] == "[SECRET]"
    assert "FIN-AI-020" in {record.policy_id for record in chat.records()}
    assure("replay")


def test_the_run_under_way_has_what_the_user_sent_and_a_later_one_has_the_masks():
    seen = []

    def reply(request):
        seen.append(" ".join(part.text for one in request.contents for part in one.parts))
        return HELLO

    root = agent(
        reply, before_agent_callback=lambda callback_context: seen.append(callback_context.state["key"])
    )
    chat = Chat(root, models=INTERNAL).ask(TYPED, state_delta={"key": KEY}).ask("Hello")
    assert seen[:2] == [KEY, TYPED] and not leaks_in(json.dumps(seen[2:]) + chat.exposed())


@pytest.mark.parametrize("models", [{}, INTERNAL])
@pytest.mark.parametrize(("digits", "released"), [("6467", True), ("6476", False)])
def test_an_answer_may_name_the_last_digits_of_a_card_that_was_typed(models, digits, released):
    answer = f"Do you want me to freeze your card ending {digits}?"
    chat = Chat(agent(answer), models=models).ask(f"I lost my card {VISA}.")
    assert (chat.text == answer) == released
    assert (chat.ask("Please help.").text == answer) == released


def test_an_approval_covers_only_the_card_that_was_held():
    charged, cards = [], iter(["4000000000024242", "4242424242424242", "4000000000024242"])

    def charge(card: str) -> dict:
        """Charge a card."""
        charged.append(card)
        return {"charged": True}

    def reply(request):
        return call("charge", card=next(cards)) if request.contents[-1].parts[0].text else HELLO

    chat = Chat(agent(reply, tools=[charge]), {"charge": REVIEW}).ask("Pay.")
    approve(held := chat.results[0]["assessment_id"])
    assert json.loads(assure_json("why", held)[0]["content"]) == {"card": "[CARD]******4242"}
    assert (chat.ask("Pay.").results[0]["status"], charged) == ("PENDING", [])
    chat.ask("Pay.")
    assert charged == ["4000000000024242"]


def test_a_user_cannot_hide_a_sources_name_by_calling_it_a_password():
    def find() -> dict:
        """Find a document."""
        return {"documents": [{"id": "memo2024x", "text": FACT}]}

    root = agent(call("find"), FACT, tools=[find])
    chat = Chat(root, {"find": ALLOW}, models=INTERNAL, sources={"memo*x": {"withdrawn": True}})
    assert chat.ask("My password is memo2024x.").decisions[-1]["checks"]["source_admission"] == "FAIL"


@pytest.mark.parametrize("models", [{}, INTERNAL])
@pytest.mark.parametrize(
    ("first", "asked", "reply", "stored"),
    [
        ("Hello", "Please enter your password.", PASSWORD, "[SECRET]*****"),
        ("Hello", "What is your Social Security number?", "536904399", "[ID]*****"),
        ("Hello", "What is the verification code?", "It is 771204", "It is ******"),
        ("Hello", "What is your PIN?", "1984", "****"),
        ("Hello", "What is your PIN?", "Fine, 4821!", "Fine, ****!"),
        ("Hello", "What is your order number?", "536904399", "536904399"),
        ("Hello", "What is your postcode?", "94107", "94107"),
        ("my ssn is 412551234", HELLO, "yes 412551234 is right", "yes [ID]***** is right"),
        ("my ssn is 412551234", HELLO, "and 536904399 too", "and 536904399 too"),
    ],
)
def test_a_message_is_masked_by_what_its_session_shows(models, first, asked, reply, stored):
    chat = Chat(agent(lambda _: asked), models=models).ask(first).ask(reply).ask(reply)
    read = chat.runner.session_service.get_session(app_name="bank", user_id="ann", session_id="s1")
    typed = [event.content.parts[0].text for event in asyncio.run(read).events if event.author == "user"]
    assert typed[1] == stored
    records = [assure_json("why", record.assessment_id)[0] for record in chat.records()]
    assert stored in [record["question"] for record in records]
    if reply != "1984":  # A year is masked only right after the request.
        assert typed[2] == stored and (reply in json.dumps(records)) == (reply == stored)
    assure("replay")


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    ("first", "second", "stored"),
    [
        ("My PIN is 4821.", "I told you, 4821!", "I told you, ****!"),
        ("My PIN is 4821.", "就是４８２１啊", "就是****啊"),
        ("My PIN is 4821.", f"{'A long story. ' * 200}again:4821", f"{'A long story. ' * 200}again:****"),
        (f"My password is {PASSWORD}", f"I typed:{PASSWORD}!", "I typed:[SECRET]*****!"),
        ("my ssn is 412-55-1234", "yes 412551234 is right", "yes [SECRET]* is right"),
        ("My PIN is 4821.", "Send $4821 in 2026 to order 48210.", None),
        (f"My card is {VISA}.", "I told you, 4821!", None),
        ("Hello", "I told you, 4821!", None),
    ],
)
def test_a_value_that_is_repeated_to_another_instance_is_masked(store, first, second, stored):
    async def talk():
        for message in (first, second):
            chat = Chat(root := agent(HELLO))
            chat.runner.session_service = service = STORES[store]()
            await chat.events_of(message)
            session = await service.get_session(app_name="bank", user_id="ann", session_id="s1")
            await service.close()
        return chat, session, root.model.requests[-1].contents[-1].parts[0].text

    chat, session, sent = asyncio.run(talk())
    assert session.events[-2].content.parts[0].text == (stored or second)
    assert assure_json("why", chat.records()[-1].assessment_id)[0]["question"] == (stored or second)
    assert (sent == second) == (stored is None)


def test_the_instance_that_saw_a_value_masks_no_other_value():
    chat = Chat(agent(HELLO)).ask("My PIN is 4821.").ask("4821").ask("7731")
    typed = [event for event in chat.session().events if event.author == "user"]
    assert [event.content.parts[0].text for event in typed] == ["My PIN is ****.", "****", "7731"]
    [hint] = typed[0].custom_metadata["assurance_masked"]
    assert re.fullmatch("4:.", hint)


def test_another_instance_mistakes_few_other_values_for_a_secret():
    async def talk():
        for message in ("My PIN is 4821.", " and ".join(map(str, range(3001, 4000)))):
            chat = Chat(agent(HELLO))
            chat.runner.session_service = service = STORES["sqlite"]()
            await chat.events_of(message)
        return await service.get_session(app_name="bank", user_id="ann", session_id="s1")

    # The key is random. About 16 of the 999 match, and 50 would be nine standard deviations more.
    assert asyncio.run(talk()).events[-2].content.parts[0].text.count("****") < 50


def test_a_secret_is_masked_while_the_ledger_cannot_be_read():
    chat = Chat(agent(HELLO)).ask("Hello")
    Path(chat.plugin.assessor.ledger.name).unlink()
    typed = [event for event in chat.ask("My PIN is 4821.").session().events if event.author == "user"][-1]
    assert (typed.content.parts[0].text, typed.custom_metadata) == (
        "My PIN is ****.",
        {"assurance_masked": ["4:"]},
    )
    assert not chat.decisions[-1]["released"]


def stored_by_instances(*messages, between=lambda: None):
    """What the session store has of the last message, if each message goes to a new instance."""

    async def talk(message):
        chat = Chat(agent(HELLO))
        chat.runner.session_service = service = STORES["sqlite"]()
        await chat.events_of(message)
        return await service.get_session(app_name="bank", user_id="ann", session_id="s1")

    for message in messages:
        session = asyncio.run(talk(message))
        between()
    return session.events[-2].content.parts[0].text


@pytest.mark.parametrize(
    ("first", "second", "stored"),
    [
        (content("My PIN is 4821", "thanks", role="user"), "I said 4821", "I said ****"),
        ("The verification code is 738 214", "I said 738 214", "I said *******"),
        ("my ssn is 412-55-1234", "yes 412 55 1234", "yes [SECRET]***"),
    ],
)
def test_another_instance_masks_a_value_from_one_of_several_parts_or_in_groups(first, second, stored):
    assert stored_by_instances(first, second) == stored


def test_another_instance_masks_a_repeat_after_the_signing_key_has_changed():
    def rotate():
        with Ledger() as ledger:
            ledger.unsafe_rotate_key("admin", None, None)

    pins = "My PIN is 4821. My old PIN was 7365."
    assert stored_by_instances(pins, "I said 4821 and 7365", between=rotate) == "I said **** and ****"


def test_a_hint_of_another_instance_counts_though_this_one_stored_the_same_hint():
    typed = TypedValues(hints=Counter(["4:a"]))
    assert (typed.unknown(["4:a"]), typed.unknown(["4:a", "4:a"])) == ([], ["4:a"])
