"""The A2A agent card, made from the table of policy ids. `python -m release_agent.card` prints agent.json."""

import json
from typing import Any

from assurance.model.routes import RULES
from assurance.version import __version__

APP = "release_agent"
AGENT = "release_assessment"
DESCRIPTION = "Assesses AI answers for release under the firm's policy, and explains each decision."
A2A_PATH = f"/a2a/{APP}"
LOCAL = "http://localhost:8000"
"""Where `adk api_server` listens, and `gcloud run services proxy --port 8000`."""

_TASKS = {
    "assess_answer": "Checks an answer against its sources, routes it by risk and records the decision.",
    "request_release": "Says whether an answer may be sent. Tier R4 has no override; attempts are recorded.",
    "list_pending": "Lists the assessments that wait for a reviewer.",
    "explain_decision": "Gives the rule, checks, findings, path and history of a decision.",
}


def card(origin: str = LOCAL) -> dict[str, Any]:
    """For A2A 1.0, with the fields by which a client of 0.3 finds the same endpoint."""
    url = origin.rstrip("/") + A2A_PATH
    tasks = [
        {"id": name, "name": name.replace("_", " ").capitalize(), "description": does, "tags": ["assurance"]}
        for name, does in _TASKS.items()
    ]
    rules = [
        {
            "id": name,
            "name": f"Rule {name}",
            "description": rule.meaning,
            "tags": ["policy", rule.owner.value],
        }
        for name, rule in RULES.items()
    ]
    return {
        "name": AGENT,
        "description": DESCRIPTION,
        "version": __version__,
        "supportedInterfaces": [
            {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": version}
            for version in ("1.0", "0.3")
        ],
        "url": url,
        "preferredTransport": "JSONRPC",
        "protocolVersion": "0.3",
        # A reply is checked whole, so there is nothing to stream.
        "capabilities": {"streaming": False, "pushNotifications": False},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": tasks + rules,
    }


def card_file(origin: str = LOCAL) -> str:
    return json.dumps(card(origin), indent=2) + "\n"


if __name__ == "__main__":
    print(card_file(), end="")
