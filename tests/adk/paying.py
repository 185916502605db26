"""Agents and rules that the tests of calls share."""

from google.adk.tools import FunctionTool
from google.adk.workflow import Workflow

from tests.support.adk import (
    ALLOW,
    HELLO,
    agent,
    call,
    result_for,
)
from tests.support.cli import assure_json

PROHIBITED, REVIEW, CONFIRM = ({"access": access} for access in ("prohibited", "review", "confirm"))
PAY = call("pay", amount=50)


def paying(bank, *script, **fields):
    return agent(*(script or [PAY]), HELLO, tools=bank.tools, **fields)


def confirm(chat, confirmed=True):
    return result_for(chat.call_named("adk_request_confirmation"), {"confirmed": confirmed})


def approve(identifier, exit=0, verdict="approve"):
    return assure_json("review", verdict, identifier, "--reviewer", "kim", "--reason", "fine", exit=exit)[0]


def tool_node(bank):
    def first(node_input):
        return {"amount": 50}

    def after(node_input):
        bank.ran.append(("next node", None))

    return Workflow(name="flow", edges=[("START", first, FunctionTool(bank.pay), after)])


def retrying(bank):
    """Pays the amount that the user names."""

    def reply(request):
        said = request.contents[-1].parts[0].text
        return [call("pay", amount=int(said))] * 2 if said else HELLO

    return agent(reply, tools=bank.tools)


EGRESS = {"lookup": ALLOW | {"data_class": "INTERNAL"}, "send": ALLOW | {"external": True}}
