"""Erase, and look for what is left: in the tables, and in a process's memory."""

import gc

from assurance.ledger.schema import metadata
from tests.support.cli import assure_json
from tests.support.items import FACT, WRONG
from tests.support.ledgers import ORDER, sql


def erase(*words, exit=0):
    return assure_json("erase", *words, *ORDER, exit=exit)[0]


def causes(*words):
    return [refusal["cause"] for refusal in erase(*words, exit=1)["refused"]]


def personal(name):
    source = {"id": "1", "uri": f"https://bank.example/{name}uri", "text": f"{name}source"}
    fields = {"question": f"{name}question", "requester": f"{name}requester", "meta": f"{name}meta"}
    return {"content": f"{WRONG} {name}answer", "sources": [source, {"text": FACT}], **fields}


def stored():
    """Every value of every table, as one text in lower case."""
    values = (value for table in metadata.tables for row in sql(f"SELECT * FROM {table}") for value in row)
    return " ".join(
        one.decode(errors="replace") if isinstance(one, bytes) else str(one) for one in values
    ).lower()


def in_memory(first, second):
    """The texts of this process that contain the two halves joined. Passing the whole would make one."""
    gc.collect()
    waiting, seen, texts = gc.get_objects(), set(), []
    while waiting:
        if id(one := waiting.pop()) not in seen:
            seen.add(id(one))
            if type(one) in (str, bytes):
                texts.append(one)
            else:
                # A dictionary whose keys are all strings does not list them among its referents.
                waiting += [*gc.get_referents(one), *(dict.keys(one) if issubclass(type(one), dict) else ())]
    word = first + second
    return [text[:200] for text in texts if (word if type(text) is str else word.encode()) in text]
