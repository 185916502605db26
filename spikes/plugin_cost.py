"""What does the plugin add to the CPU time of a turn?

    python spikes/plugin_cost.py

A turn is one tool call and a grounded answer from a scripted model, in a session of its own, through
ADK's Runner and onto a SQLite ledger. Bare and gated turns alternate in blocks, and every turn has its
own question, source and answer, so that no cache serves it. The CPU time of all threads counts.
Writes evidence/plugin_cost.json, and exits 1 if a gated turn takes over 1.5 times a bare one.
"""

import asyncio
import itertools
import json
import platform
import statistics
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.genai import types

from assurance import HardPolicyPlugin
from assurance.adk.scripted import ScriptedModel, call
from assurance.policy.file import load_policy

EVIDENCE = Path(__file__).parent.parent / "evidence" / "plugin_cost.json"
TARGET, BLOCKS, TURNS = 1.5, 15, 20
NUMBERS = itertools.count(100)


def fact(number: int) -> str:
    return f"The Everyday Saver pays 2.35% a year on balances over ${number}."


def lookup(number: int) -> dict[str, str]:
    """Look up a product."""
    return {"text": f"{fact(number)} Interest is paid monthly. There is no account fee."}


def reply(request: LlmRequest) -> object:
    number = int(request.contents[0].parts[0].text.split()[-1])
    return fact(number) if len(request.contents) > 1 else call("lookup", number=number)


def runner_with(plugins: list[BasePlugin]) -> InMemoryRunner:
    agent = LlmAgent(name="agent", model=ScriptedModel(script=[reply]), tools=[lookup])
    return InMemoryRunner(app=App(name="bank", root_agent=agent, plugins=plugins))


async def block(runner: InMemoryRunner) -> tuple[float, float]:
    """Milliseconds of CPU a turn: on all threads, and on those that check and commit."""
    sessions = [
        await runner.session_service.create_session(app_name="bank", user_id="u") for _ in range(TURNS)
    ]
    runner.agent.model.requests.clear()
    start, on_loop = time.process_time(), time.thread_time()
    for session, number in zip(sessions, NUMBERS, strict=False):
        message = types.Content(
            role="user", parts=[types.Part(text=f"What does the saver pay? Case {number}")]
        )
        events = [
            one async for one in runner.run_async(user_id="u", session_id=session.id, new_message=message)
        ]
        if events[-1].content.parts[0].text != fact(number):
            sys.exit("The answer was not released, so this would time something else.")
    spent = time.process_time() - start
    return spent * 1000 / TURNS, (spent - time.thread_time() + on_loop) * 1000 / TURNS


async def measure(folder: str) -> tuple[float, ...]:
    policy = load_policy("default").changed(data_class="PUBLIC", tools={"lookup": {"access": "allow"}})
    bare, gated = runner_with([]), runner_with([HardPolicyPlugin(policy, Path(folder) / "ledger.db")])
    pairs = [(await block(bare), await block(gated)) for _ in range(BLOCKS + 1)][1:]
    await gated.close()
    columns = zip(
        *((without, *with_it, with_it[0] / without) for (without, _), with_it in pairs), strict=True
    )
    return tuple(round(statistics.median(column), 2) for column in columns)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bare, gated, off_loop, ratio = asyncio.run(measure(folder))
    result = {
        "bare_cpu_ms": bare,
        "gated_cpu_ms": gated,
        "of_which_checks_and_ledger_ms": off_loop,
        "ratio": ratio,
        "target": TARGET,
        "passed": ratio <= TARGET,
        "turns": BLOCKS * TURNS,
        "google_adk": version("google-adk"),
        "python": platform.python_version(),
        "machine": platform.machine(),
    }
    EVIDENCE.write_text(json.dumps(result, indent=2) + "\n")
    print(json.dumps(result))
    sys.exit(0 if result["passed"] else 1)


if __name__ == "__main__":
    main()
