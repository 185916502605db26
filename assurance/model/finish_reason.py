"""How a model's reply ended, in the words of Gemini, OpenAI, Anthropic and those that follow them."""

from typing import Any

from assurance.model.fields import normalize_field_name

_NAMES = ("finishreason", "stopreason", "donereason")
_NORMAL = ("stop", "endturn", "stopsequence", "eos", "eostoken", "complete", "completed")
_OF_A_CALL = ("toolcalls", "tooluse", "functioncall")


def early_end_in(fields: Any) -> str | None:
    """The finish reason in an object, unless it is a normal stop. An unknown reason is no normal stop."""
    for key, reason in fields.items() if isinstance(fields, dict) else ():
        if normalize_field_name(key) in _NAMES and isinstance(reason, str):
            word = normalize_field_name(reason).removeprefix("finishreason")
            if word and word not in (*_NORMAL, *_OF_A_CALL):
                return reason
    return None


def without_finish_reason(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {key: value for key, value in fields.items() if normalize_field_name(key) not in _NAMES}
