"""Evidence beside the results of tools: the instruction, files, the user's words and the calls."""

import pytest
from google.genai import types

from tests.support.adk import ALLOW, HELLO, Chat, agent, call, content
from tests.support.items import FACT, WRONG


def released(chat):
    return chat.decisions[-1]["released"]


@pytest.mark.parametrize("place", ["instruction", "static_instruction", "description"])
@pytest.mark.parametrize(("answer", "out"), [(FACT, True), (WRONG, False)])
def test_what_the_developer_wrote_is_evidence(place, answer, out):
    assert released(Chat(agent(answer, **{place: FACT})).ask()) is out


@pytest.mark.parametrize(
    "instruction", ["Be brief. {offer}", lambda context: f"Be brief. {context.state['offer']}"]
)
@pytest.mark.parametrize("trusted", [[], ["offer"]])
def test_state_in_an_instruction_is_evidence_only_if_the_policy_trusts_its_key(instruction, trusted):
    chat = Chat(agent(FACT, instruction=instruction), trusted_state=trusted)
    assert released(chat.ask(state_delta={"offer": FACT})) is bool(trusted)


def test_the_users_words_do_not_support_a_fact_about_the_firm():
    assert not released(Chat(agent(WRONG)).ask(f"I heard this: {WRONG} Is that so?"))


def attached(text):
    file = types.Blob(data=text.encode(), mime_type="text/plain", display_name="rates.txt")
    return content("What does it pay?", types.Part(inline_data=file), role="user")


@pytest.mark.parametrize(("answer", "out"), [(FACT, True), (WRONG, False)])
def test_attached_text_is_evidence_also_a_turn_later(answer, out):
    chat = Chat(agent(answer))
    assert (released(chat.ask(attached(FACT))), released(chat.ask("Again?"))) == (out, out)


def test_the_label_of_an_attachment_counts():
    chat = Chat(agent(FACT)).ask(attached(f"---\nclassification: Confidential\n---\n{FACT}"))
    assert chat.stops() == [("egress_gate", "FIN-AI-003")]


@pytest.mark.parametrize(("saved_by", "out"), [("the app", True), ("the model", False)])
def test_a_loaded_artifact_is_evidence_unless_a_model_wrote_it(saved_by, out):
    from google.adk.tools import load_artifacts

    async def save(tool_context, text: str = ""):
        await tool_context.save_artifact("rates.txt", types.Part(text=text or FACT))
        return {"saved": True}

    saving = call("save", text=FACT) if saved_by == "the model" else call("save")
    script = saving, call("load_artifacts", artifact_names=["rates.txt"]), FACT
    chat = Chat(agent(*script, tools=[save, load_artifacts]), {"save": ALLOW, "load_artifacts": ALLOW})
    assert released(chat.ask()) is out


def as_mcp(text):
    return {"content": [{"type": "text", "text": text}], "isError": False}


@pytest.mark.parametrize(
    "result",
    [
        {"query": WRONG, "results": []},
        f"No results for '{WRONG}'",
        {"error": f"Nothing matches {WRONG}"},
        {"ticket": {"comments": [{"text": WRONG}]}},
        {"document": {"id": "1", "text": WRONG}},
        as_mcp(f"No results for '{WRONG}'"),
        as_mcp(f'{{"asked": "{WRONG}", "results": []}}'),
    ],
    ids=str,
)
def test_a_tool_that_echoes_its_query_supports_nothing(result):
    def lookup(query: str):
        return result

    assert not released(Chat(agent(call("lookup", query=WRONG), WRONG, tools=[lookup])).ask())


def test_a_document_that_has_the_words_of_the_query_still_supports_them():
    def lookup(query: str):
        return {"data": {"documents": [{"text": FACT}]}}

    assert released(Chat(agent(call("lookup", query=FACT), FACT, tools=[lookup])).ask())


@pytest.mark.parametrize(
    ("answer", "out"),
    [
        ("Your balance is $840.25.", True),
        ("Your balance is $1,200.50.", False),
        ("Your balance was $1,200.50 before, and is now $840.25.", True),
    ],
)
def test_a_newer_balance_replaces_an_older_one(answer, out):
    balances = iter([1200.5, 840.25])

    def get_balance():
        return {"balance": next(balances)}

    root = agent(call("get_balance"), HELLO, call("get_balance"), answer, tools=[get_balance])
    assert released(Chat(root, {"get_balance": ALLOW}).ask("My balance?").ask("And now?")) is out


@pytest.mark.parametrize(
    ("access", "result", "out"),
    [("allow", {"status": "sent"}, True), ("allow", {"error": "bounced"}, False), ("prohibited", {}, False)],
)
def test_yes_i_have_sent_it_is_true_a_turn_later_only_if_the_call_succeeded(access, result, out):
    def send_statement():
        return result

    root = agent(call("send_statement"), "Anything else?", "Yes, I've sent it.", tools=[send_statement])
    chat = Chat(root, {"send_statement": {"access": access}}).ask("Please send my statement.")
    assert released(chat.ask("Did you send my statement?")) is out
