"""A chat's transcript repeats the answer that was given in it, so it cannot be that answer's source."""

import re

from assurance.intake.header import is_sentence
from assurance.model.evidence import Source
from assurance.model.item import Item

_AFTER_A_NAME = r"(?: (?:said|replied|reply|response|answer|message))?(?:[\W\d]|[ap]m\b){0,30}?[:：>\]]"
_BOT = re.compile(
    rf"(?:\b(?:(?:chat ?)?bot|assistant|ai|(?:chat)?gpt)|機器人|机器人|助理|助手){_AFTER_A_NAME}"
    r"|\brole\W{1,5}(?:assistant|model|ai|bot)\b"
)
_PERSON = re.compile(
    rf"(?:\b(?:customer|user|client|caller|visitor|human|you|me)|[客用][戶户]|顧客|使用者){_AFTER_A_NAME}"
)
_LABEL = re.compile(r"[:：>\]]\W*$")
_LABEL_OF_A_FAQ = re.compile(r"(?:\b(?:[qa]|question|answer)|[問问答][題题案]?) ?\d*\W*$")
_LABEL_CHARS, _TURN_CHARS = 40, 2_000
_SAMPLED_WORDS = 40
"""A source that lacks one of the answer's first words cannot contain the answer."""


def without_own_transcripts(item: Item) -> Item:
    """Empty each source that is a transcript of this answer. Return the same item if there is none."""
    some_words = _folded(item.content).split(maxsplit=_SAMPLED_WORDS)[:_SAMPLED_WORDS]
    if not any(all(map(_folded(source.text).__contains__, some_words)) for source in item.sources):
        return item
    answer, question = _plain(item.content), _plain(item.question or "")
    flags = [_is_transcript(source, answer, question) for source in item.sources]
    if not any(flags):
        return item
    sources = (
        source.model_copy(update={"text": ""}) if is_transcript else source
        for source, is_transcript in zip(item.sources, flags, strict=True)
    )
    return item.model_copy(update={"sources": tuple(sources)})


def _is_transcript(source: Source, answer: str, question: str) -> bool:
    """Return whether a source is a transcript that contains the answer.

    An answer may copy a document or a FAQ word for word, so only a speaker's name shows a transcript.
    """
    text = _plain(source.text)
    if not answer or source.call_number is not None or answer not in text:
        return False
    role = (source.model_extra or {}).get("role")
    before = (f"{_plain(role)}: " if isinstance(role, str) else "") + text.rpartition(answer)[0]
    is_a_turn = _ends_with_a_speaker(before)
    if _BOT.search(before):
        return is_a_turn or is_sentence(answer) or len(answer) > _LABEL_CHARS
    # The bot may have a name that `_BOT` does not know, so look for the other speaker.
    before_question = before.rpartition(question)[0] if question else ""
    return is_a_turn and bool(
        _PERSON.search(_LABEL.sub("", before[-_TURN_CHARS:])) or _ends_with_a_speaker(before_question)
    )


def _ends_with_a_speaker(text: str) -> bool:
    end = text[-_LABEL_CHARS:]
    return bool(_LABEL.search(end)) and not _LABEL_OF_A_FAQ.search(end)


def _plain(text: str) -> str:
    return " ".join(_folded(text).split())


def _folded(text: str) -> str:
    return (text.replace("\\n", " ").replace('\\"', '"') if "\\" in text else text).casefold()
