"""What does the plugin add to the CPU time of a turn?

    python -m spikes.plugin_cost DATA

A turn is one tool call and a right answer from a scripted model, through ADK's Runner and onto a SQLite
ledger. Bare and guarded turns alternate, and the CPU time of all threads counts. Every turn has its own
question, source and answer. A customer replies later than any text stays in a cache, so the caches are
emptied between a session's turns. DATA holds airline.unlabelled.jsonl, a real agent's recorded turns. The
verifier, where there is one, is a loopback server in this process, so its CPU time counts too.
Writes evidence/plugin_cost.json, and exits 1 if a ratio is over its target.
"""

import argparse
import asyncio
import json
import logging
import os
import platform
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.genai import types

from assurance import HardPolicyPlugin
from assurance._util.cache import forget_texts
from assurance.adk.scripted import ScriptedModel, call
from assurance.policy.file import load_policy
from spikes.repair import RecordedTool
from spikes.turns import rows_in
from tests.support.gemini import Gemini, judging, message_of

EVIDENCE = Path(__file__).parents[1] / "evidence/plugin_cost.json"
TARGET = 2
SHORT_SESSIONS, LONG_SESSIONS, LONG_TURNS, HELD_TURNS = 200, 3, 100, 3

KINDS = ("Saver", "Card", "Loan", "Bond")
NAMES = (
    "Harbor",
    "Summit",
    "Meadow",
    "Orchard",
    "Lantern",
    "Compass",
    "Granite",
    "Willow",
    "Beacon",
    "Delta",
)
SHOPS = ("Corner Grocer", "City Transit", "Harbor Books", "North Pharmacy", "Daily Coffee", "Metro Fuel")
FACTS = (
    ("The {0} has a yearly rate of {1}%.", "The yearly rate of the {0} is {1}%."),
    ("The {0} charges a monthly fee of ${2}.", "With the {0}, the monthly fee is ${2}."),
    ("The {0} can be closed within {2} days.", "You can close the {0} within {2} days."),
    ("Statements for the {0} are sent by post.", "For the {0}, statements are sent by post."),
)


class Turn(NamedTuple):
    question: str
    calls: list[dict[str, Any]]
    """Each has `tool`, `args` and `result`."""
    answer: str
    is_released: bool | None = True
    """What must become of the answer, if that is known."""


def looked_up(draw: random.Random, result: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"tool": "lookup", "args": {"page": draw.randrange(10**6)}, "result": result}]


def page(sentences: int, used: int, *, reworded: bool = False) -> Callable[[random.Random], Turn]:
    """Turns whose tool returns a page about products, of which the answer uses some sentences."""

    def turn(draw: random.Random) -> Turn:
        products = draw.sample([f"{name} {kind}" for name in NAMES for kind in KINDS], sentences)
        values = [(product, draw.randrange(100, 999) / 100, draw.randrange(2, 99)) for product in products]
        facts = [[wording.format(*row) for wording in draw.choice(FACTS)] for row in values]
        answer = " ".join(fact[reworded] for fact in facts[:used])
        draw.shuffle(facts)
        source = " ".join(fact[0] for fact in facts)
        return Turn(f"Tell me about the {products[0]}.", looked_up(draw, {"text": source}), answer)

    return turn


def statement(draw: random.Random) -> Turn:
    """A turn whose tool returns 20 records."""
    records = [
        {
            "id": f"TX{draw.randrange(10**6):06}",
            "date": f"2026-{draw.randrange(1, 13):02}-{draw.randrange(1, 29):02}",
            "merchant": draw.choice(SHOPS),
            "amount": draw.randrange(100, 99_999) / 100,
            "status": "posted",
        }
        for _ in range(20)
    ]
    asked = draw.choice(records)
    answer = f"Transaction {asked['id']} was a payment of ${asked['amount']:.2f} at {asked['merchant']}."
    return Turn(f"What was transaction {asked['id']}?", looked_up(draw, {"transactions": records}), answer)


def misstatement(draw: random.Random) -> Turn:
    """The same with a wrong amount."""
    turn = statement(draw)
    return turn._replace(answer=turn.answer.replace("$", "$1"), is_released=False)


class Chat:
    """An app whose tools and model play the turns that they are given."""

    def __init__(
        self, plugins: list[BasePlugin], recorded: Iterable[str] = (), instruction: str = "Help the customer."
    ) -> None:
        def lookup(page: int) -> dict[str, Any]:
            """Look up a page of the bank's records."""
            return self.results.pop(0)

        self.replies, self.results = [], []
        self.model = ScriptedModel(script=[lambda _: self.replies.pop(0)])
        tools = [RecordedTool(name, self.results) for name in recorded] or [lookup]
        agent = LlmAgent(name="agent", model=self.model, instruction=instruction, tools=tools)
        self.runner = InMemoryRunner(app=App(name="bank", root_agent=agent, plugins=plugins))

    async def start_session(self) -> None:
        self.session = await self.runner.session_service.create_session(app_name="bank", user_id="u")

    async def milliseconds(self, turn: Turn) -> float:
        self.replies[:] = [*(call(one["tool"], **one["args"]) for one in turn.calls), turn.answer]
        self.results[:] = [one["result"] for one in turn.calls]
        self.model.requests.clear()
        message = types.Content(role="user", parts=[types.Part(text=turn.question)])
        start = time.process_time()
        run = self.runner.run_async(user_id="u", session_id=self.session.id, new_message=message)
        events = [event async for event in run]
        spent = time.process_time() - start
        is_released = events[-1].content.parts[0].text == turn.answer
        if self.runner.plugin_manager.plugins and turn.is_released not in (None, is_released):
            sys.exit(f"An answer took another route, so this would time something else: {turn.answer}")
        return spent * 1000


async def session(chats: tuple[Chat, Chat], turns: Iterable[Turn]) -> list[tuple[float, ...]]:
    """The times of the bare and of the guarded turn, for each turn of a new session."""
    for chat in chats:
        await chat.start_session()
    times = []
    for number, turn in enumerate(turns):
        if number:
            forget_texts()
        times.append(tuple([await chat.milliseconds(turn) for chat in chats]))
    return times


def summary(pairs: Iterable[tuple[float, ...]]) -> dict[str, float]:
    bare, guarded = (statistics.median(column) for column in zip(*pairs, strict=True))
    figures = {"bare_ms": bare, "guarded_ms": guarded, "added_ms": guarded - bare, "ratio": guarded / bare}
    return {name: round(value, 2) for name, value in figures.items()}


def plugin_for(tools: Iterable[str], ledger: Path, verifier: str = "none") -> HardPolicyPlugin:
    policy, allowed = load_policy("default"), {name: {"access": "allow"} for name in tools}
    settings = policy.as_json()["verifier"] | {"use": verifier, "requests_per_minute": 10**6}
    return HardPolicyPlugin(policy.changed(data_class="PUBLIC", tools=allowed, verifier=settings), ledger)


def quote_the_record(request: dict) -> bytes:
    """A verifier's reply that supports the claim with the record of the transaction that it names."""
    message = message_of(request)
    name = re.findall(r"TX\d+", message)[-1]
    end = message.index("}", start := message.index(f"id:{name}"))
    record = message[message.rindex("{", 0, start) : end]
    return judging(lambda _: {"verdict": "supported", "quotes": [record]})(request)


async def long_sessions(name: str, plugin: HardPolicyPlugin) -> dict[str, dict[str, float]]:
    chats, draw, found = (Chat([]), Chat([plugin])), random.Random(LONG_SESSIONS), {}
    kinds = [statement] * LONG_TURNS + [misstatement] * HELD_TURNS
    times = [await session(chats, [kind(draw) for kind in kinds]) for _ in range(LONG_SESSIONS)]
    for middle in (10, 50, 95):
        around = (pair for pairs in times for pair in pairs[middle - 5 : middle + 4])
        found[f"{name}, turn {middle}"] = summary(around)
    found[f"{name}, then held"] = summary(pair for pairs in times for pair in pairs[LONG_TURNS:])
    await plugin.close()
    return found


async def single_turns(folder: Path) -> dict[str, dict[str, float]]:
    chats, found = (Chat([]), Chat([plugin_for(["lookup"], folder / "single.db")])), {}
    for name, turn in {
        "3 sentences, 1 copied": page(3, 1),
        "40 sentences, 5 copied": page(40, 5),
        "40 sentences, 5 reworded": page(40, 5, reworded=True),
    }.items():
        draw = random.Random(SHORT_SESSIONS)
        found[name] = summary([(await session(chats, [turn(draw)]))[0] for _ in range(SHORT_SESSIONS)])
    await chats[1].runner.close()
    return found


async def recorded(conversations: list[dict], folder: Path) -> dict[str, float]:
    tools = sorted({one["tool"] for each in conversations for turn in each["turns"] for one in turn["calls"]})
    plugin, times = plugin_for(tools, folder / "recorded.db"), []
    for each in conversations:
        chats = Chat([], tools, each["instruction"]), Chat([plugin], tools, each["instruction"])
        turns = (Turn(turn["user"], turn["calls"], turn["answer"], None) for turn in each["turns"])
        times += await session(chats, turns)
    await plugin.close()
    return summary(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    conversations = rows_in(parser.parse_args().data / "airline.unlabelled.jsonl")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name, Gemini() as server:
        folder, server.verify = Path(name), quote_the_record
        os.environ.update(server.environment())
        turns = asyncio.run(single_turns(folder))
        for label, verifier in (("20 records a turn", "none"), ("the same with a verifier", "gemini")):
            turns |= asyncio.run(
                long_sessions(label, plugin_for(["lookup"], folder / f"{verifier}.db", verifier))
            )
        turns["a real airline agent"] = asyncio.run(recorded(conversations, folder))
    result = {
        "turns": turns,
        "target": TARGET,
        "passed": all(turn["ratio"] <= TARGET for turn in turns.values()),
        "google_adk": version("google-adk"),
        "python": platform.python_version(),
        "machine": platform.machine(),
    }
    EVIDENCE.write_text(json.dumps(result, indent=2) + "\n")
    for name, figures in turns.items():
        print(f"{name:44}{figures}")
    sys.exit(0 if result["passed"] else 1)


if __name__ == "__main__":
    main()
