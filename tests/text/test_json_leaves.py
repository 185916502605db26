import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assurance.text.json_leaves import key_words, leaves

SCALARS = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text('a ,:"\\]}\n你')
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text('k":{'), inner), max_leaves=12
)


def walk(value, path=()):
    if not isinstance(value, dict | list):
        return [(path, value)]
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return [leaf for key, inner in entries for leaf in walk(inner, (*path, key))] or [(path, False)]


@settings(derandomize=True)
@given(VALUES, st.sampled_from([None, 2]), st.booleans())
def test_leaves_agree_with_a_plain_walk(value, indent, escaped):
    text = json.dumps({"root": value}, indent=indent, ensure_ascii=escaped)
    found = leaves(text)
    assert [(leaf.path, leaf.value) for leaf in found] == walk({"root": value})
    for leaf in found:
        spelt = text[slice(*leaf.span)]
        assert (json.loads(f'"{spelt}"' if isinstance(leaf.value, str) else spelt) or 0) == (leaf.value or 0)


@pytest.mark.parametrize("text", ["", "plain", "42", '"text"', "[1] Fees apply.", '{"a": ', "[" * 5000])
def test_other_text_has_no_leaves(text):
    assert leaves(text) is None


def test_json_inside_a_string_is_opened():
    (leaf,) = leaves(json.dumps({"result": json.dumps({"active": True})}))
    assert (leaf.path, leaf.value) == (("result", "active"), True)


@pytest.mark.parametrize("key", ["dailyATMLimit", "daily_atm_limit", "Daily-ATM limit", "DAILY_ATM_LIMIT"])
def test_key_words(key):
    assert key_words(key) == "daily atm limit"
