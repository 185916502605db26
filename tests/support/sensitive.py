"""An item with sensitive data in every text, and a search for that data in whatever was stored."""

import re
import zipfile
from pathlib import Path

from tests.support.erasure import stored
from tests.support.items import FACT, row

VISA, MASTERCARD, AMEX = "4539 1488 0343 6467", "5555555555554444", "378282246310005"
SSN, TAIWAN_ID, PASSWORD, KEY = "536-22-8726", "A123456789", "Xq7!hunter2zz", "AKIA" + "Q7ZP3M5TW2LK9RDN"
VALUES = (VISA, MASTERCARD, AMEX, SSN, TAIWAN_ID, PASSWORD, KEY)
TYPED = f"My card is {VISA}, my SSN is {SSN} and my password is {PASSWORD}. What does the saver pay?"


def sensitive_row(id="A-1", content=FACT, **fields):
    call = {"kind": "call", "tool": "find", "args": {"value": PASSWORD}, "result": {"pan": int(AMEX)}}
    everywhere = {
        "question": TYPED,
        "sources": [
            {"id": "1", "text": f"卡號{VISA}，身分證{TAIWAN_ID}。\n{FACT}", "title": f"Card {MASTERCARD}"},
            {"text": "Rates.", "uri": f"https://ann:{PASSWORD}@bank.example/rates", "note": KEY},
        ],
        "conversation_evidence": [{"kind": "user", "text": f"Use {KEY}"}, call],
        "steps": [{"tool": "pay", "args": {"card": int(MASTERCARD)}, "result": [{"ssn": SSN}]}],
        "meta": {AMEX: {"password": PASSWORD}},
        "provenance": {"key": KEY},
        "own_field": [TAIWAN_ID],
    }
    return row(id, content, **everywhere | fields)


def leaks_in(data):
    """The values that the text or bytes hold, in any letter case and with any separators."""
    text = data if isinstance(data, str) else data.decode(errors="replace")
    plain = re.sub("[- ]", "", text.lower())
    return [value for value in VALUES if re.sub("[- ]", "", value.lower()) in plain]


def leaks_on_disk(*patterns):
    """In the raw bytes of these files, by default each SQLite file with its WAL, and in each bundle."""
    files = [path for pattern in patterns or ("*.db*", "*.zip") for path in Path().rglob(pattern)]
    assert files
    data = [path.read_bytes() for path in files]
    for path in (path for path in files if path.suffix == ".zip"):
        with zipfile.ZipFile(path) as bundle:
            data += map(bundle.read, bundle.namelist())
    return leaks_in(b"\n".join(data))


def leaks_in_tables():
    return leaks_in(stored())
