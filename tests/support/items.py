import json
from datetime import date
from pathlib import Path

import yaml

from assurance import Item

TODAY = date(2027, 1, 2)
FACT = "The Everyday Saver pays 2.35% a year."
WRONG = "The Everyday Saver pays 3.25% a year."
CARD = "Card 4111 1111 1111 1111 is active."
MASKED_CARD = "Card [CARD]*********1111 is active."


def row(id="A-1", content=FACT, **fields):
    """A queue row that is released; with `WRONG` it is held, and with `CARD` blocked."""
    return {
        "id": id,
        "content": content,
        "data_class": "PUBLIC",
        "sources": [{"id": "1", "text": FACT}],
    } | fields


def item(*args, **fields):
    return Item.model_validate(row(*args, **fields))


def write_queue(*rows, name="queue.jsonl"):
    """Each row is a mapping, or the line itself."""
    lines = (one if isinstance(one, str) else json.dumps(one, default=str) for one in rows)
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return name


def write_policy(name="policy.yaml", **keys):
    Path(name).write_text(yaml.safe_dump({"extends": "default", **keys}), encoding="utf-8")
    return name
