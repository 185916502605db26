"""JSON in about a quarter fewer characters, for a language model to read.

Only white space and quotation marks are removed. Neither counts in a quote, so the checks find every quote
of the short text in the original.
"""

import re

import orjson

_TOKEN = re.compile(r'"([\w.@/-]++)"|("[^"\\]*+(?:\\.[^"\\]*+)*+")|(,)(?<=[\d"],)\s*+(?="?\d)|\s++')
"""Its groups are kept: a word without its marks, any other string, and a comma between two numbers.

A longer string keeps its marks, so that its words cannot look like further fields.
"""
_COMMAS = slice(3, None, 4)
"""Where `split` puts the third group. Splitting takes half the time of replacing each token."""


def compact_json(text: str) -> str:
    """Turn `{"id": "A-1", "paid": true}` into `{id:A-1,paid:true}`. Text that is not JSON is unchanged."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
    pieces: list[str | None] = _TOKEN.split(text)
    # Without the space, [1, 250] would look like one number.
    pieces[_COMMAS] = [comma and ", " for comma in pieces[_COMMAS]]
    return "".join(filter(None, pieces))
