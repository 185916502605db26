"""Labelled conversations as queue items: one for each labelled turn, and one for each turn's wrong twin.

A conversation is {"id", "instruction", "turns": [{"user", "calls": [{"tool", "args", "result"}], "answer",
"expect"}]}. `expect` is "release", "hold" or null. A "twin" {"old", "new", "kind"} is one edit that makes the
answer wrong.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from assurance import Item


class Turn(NamedTuple):
    item: Item
    conversation: str
    kind: str | None
    """What is wrong with the answer; None if it is right."""
    wrong_span: tuple[int, int] | None = None


def rows_in(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def with_labels(conversations: list[dict], labels: list[dict]) -> list[dict]:
    """The conversations that have labels. A label's twin gives a `span` of the answer in place of `old`."""
    by_id = {conversation["id"]: conversation for conversation in conversations}
    for label in labels:
        turn = by_id[label["id"]]["turns"][label["turn"]]
        turn |= label
        if twin := label.get("twin"):
            twin["old"] = turn["answer"][slice(*twin["span"])]
    return [by_id[name] for name in dict.fromkeys(label["id"] for label in labels)]


def turns_in(path: Path, labels: Path | None = None) -> Iterator[Turn]:
    conversations = rows_in(path)
    for conversation in with_labels(conversations, rows_in(labels)) if labels else conversations:
        name = f"{path.stem}/{conversation['id']}"
        evidence = [{"kind": "instruction", "text": conversation["instruction"]}]
        for number, turn in enumerate(conversation["turns"]):
            evidence += [{"kind": "user", "text": turn["user"]}, *map(_call, turn["calls"])]
            row = {"data_class": "INTERNAL", "conversation_evidence": list(evidence)}
            answer, expected = turn["answer"], turn.get("expect")
            if expected:
                item = Item.model_validate(row | {"id": f"{name}/{number}", "content": answer})
                yield Turn(item, name, turn.get("kind", "wrong") if expected == "hold" else None)
            if twin := turn.get("twin"):
                wrong = answer.replace(twin["old"], twin["new"])
                item = Item.model_validate(row | {"id": f"{name}/{number}/twin", "content": wrong})
                yield Turn(item, name, twin["kind"], _changed(answer, wrong))


def _call(call: dict) -> dict:
    """ADK wraps a result that is no object."""
    result = call["result"] if isinstance(call["result"], dict) else {"result": call["result"]}
    return {"kind": "call", "tool": call["tool"], "args": call["args"], "result": result}


def _changed(right: str, wrong: str) -> tuple[int, int]:
    def shared(one: str, other: str) -> int:
        return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(other))

    start = min(shared(wrong, right), len(wrong) - 1)
    return start, max(start + 1, len(wrong) - shared(wrong[start:][::-1], right[start:][::-1]))
