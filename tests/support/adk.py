import asyncio
import json
import re
from contextlib import nullcontext

import pytest
from google.adk.agents import BaseAgent, LlmAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.genai import types

from assurance import HardPolicyPlugin
from assurance.adk.scripted import ScriptedModel, call
from assurance.ledger import Ledger
from assurance.model.entries.assessment import ControlEvidence
from tests.support.items import FACT, write_policy

__all__ = ["call"]

_TIME_OR_ID = re.compile(
    r"\b1\d{9}\.\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|:[0-9a-f]{12}:[0-9a-f]{10}|\b[0-9a-f]{32}\b"
)

HELLO = "Hello! How can I help?"
NUMBER = "4111 1111 1111 1111"
"""What must not leak of `CARD`."""
ALLOW = {"access": "allow"}
POLICY = {"data_class": "PUBLIC", "audit_rate": 0}


def lookup(product: str = "saver") -> dict:
    """Look up a product."""
    return {"text": FACT}


class Bank:
    """Tools with effects. `ran` shows what really happened."""

    def __init__(self):
        self.ran = []

        async def pay(amount: int = 1, to: str = "") -> dict:
            """Pay an amount."""
            await asyncio.sleep(0)
            self.ran.append(("pay", amount))
            return {"paid": amount}

        def send(text: str = "", url: str = "") -> dict:
            """Send a text."""
            self.ran.append(("send", text or url))
            return {"sent": True}

        def wipe() -> dict:
            """Delete everything."""
            self.ran.append(("wipe", None))
            return {"wiped": True}

        self.pay, self.send, self.wipe = pay, send, wipe
        self.tools = [lookup, pay, send, wipe]


def agent(*script, name="agent", model="scripted", **fields):
    return LlmAgent(name=name, model=ScriptedModel(model=model, script=list(script)), **fields)


def content(*parts, role="model"):
    return types.Content(role=role, parts=[types.Part(text=p) if isinstance(p, str) else p for p in parts])


def response(*parts, **fields):
    return LlmResponse(content=content(*parts), **fields)


def result_for(call, result):
    answer = types.FunctionResponse(id=call.id, name=call.name, response=result)
    return content(types.Part(function_response=answer), role="user")


def hook(name="other", **hooks):
    """A plugin with these hooks, such as `before_run=lambda **_: ...`."""

    def method(function):
        async def run(self, **arguments):
            return function(**arguments)

        return run

    return type("Hook", (BasePlugin,), {f"{key}_callback": method(f) for key, f in hooks.items()})(name)


def custom(*events):
    """An agent that yields events with these fields."""

    class Custom(BaseAgent):
        async def _run_async_impl(self, ctx):
            for fields in events:
                yield Event(author=self.name, invocation_id=ctx.invocation_id, **fields)

    return Custom(name="custom")


def plugin(tools=None, *, ledger=None, **policy):
    keys = POLICY | {"tools": {"lookup": ALLOW, **(tools or {})}} | policy
    return HardPolicyPlugin(policy=write_policy(**keys), ledger=ledger)


class Chat:
    """An app under ADK's Runner, with all that a client could get hold of."""

    def __init__(self, root, tools=None, *, before=(), after=(), app=None, guard=None, **policy):
        self.plugin = guard or plugin(tools, **policy)
        plugins = [*before, self.plugin, *after]
        self.runner = InMemoryRunner(
            app=App(**{"name": "bank", **(app or {})}, root_agent=root, plugins=plugins)
        )
        self.runner.auto_create_session = True
        self.events, self.error, self._all, self._sessions = [], None, [], set()

    async def events_of(self, message="What does the saver pay?", user="ann", session="s1", **options):
        message = content(message, role="user") if isinstance(message, str) else message
        self._sessions.add((user, session))
        events = []
        async for event in self.runner.run_async(
            user_id=user, session_id=session, new_message=message, **options
        ):
            # As it was when it went out.
            self._all.append(event := event.model_copy(deep=True))
            events.append(event)
        return events

    def ask(self, *message, raises=None, **options):
        first = len(self._all)
        with pytest.raises(raises) if raises else nullcontext() as caught:
            asyncio.run(self.events_of(*message, **options))
        self.error = caught and caught.value
        self.events = self._all[first:]
        return self

    @property
    def text(self):
        parts = (part for event in self.events if event.content for part in event.content.parts or ())
        return [part.text for part in parts if part.text][-1]

    @property
    def decisions(self):
        """Those on the last turn's events."""
        return [
            e.custom_metadata["assurance"] for e in self.events if "assurance" in (e.custom_metadata or {})
        ]

    @property
    def results(self):
        return [one.response for event in self.events for one in event.get_function_responses()]

    def call_named(self, name):
        return next(one for event in self.events for one in event.get_function_calls() if one.name == name)

    def session(self, user="ann", session="s1"):
        service = self.runner.session_service
        return asyncio.run(
            service.get_session(app_name=self.runner.app_name, user_id=user, session_id=session)
        )

    def records(self):
        with Ledger(self.plugin.arguments["ledger"]) as ledger, ledger.read() as view:
            return view.every(ControlEvidence)

    def stops(self):
        """The component and policy id of each decision that stopped something."""
        return [(one.decided_by, one.policy_id) for one in self.latest() if not one.released]

    def latest(self):
        """The records that no later version replaces."""
        records = self.records()
        replaced = {one.follows for one in records}
        return [one for one in records if one.assessment_id not in replaced]

    def exposed(self):
        """Every event, stored session, artifact and error, without times and ids, which have any digits."""
        stored = [self.session(*key) for key in self._sessions]
        dumps = [one.model_dump_json() for one in (*self._all, *stored)]
        exposed = json.dumps(dumps) + repr(self.runner.artifact_service.artifacts) + str(self.error)
        return _TIME_OR_ID.sub("", exposed)
