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


def turns_in(path: Path) -> Iterator[Turn]:
    for line in filter(bytes.strip, path.read_bytes().splitlines()):
        conversation = json.loads(line)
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
