"""Which texts a model did not finish. ADK's hooks may rebuild a response without saying how it ended."""

from collections.abc import Hashable, Iterable, Sequence

from google.adk.models.llm_response import LlmResponse
from google.genai import types

from assurance.text.words import terms, words


def early_end_of(response: LlmResponse, *, errors_count: bool = True) -> str | None:
    """Why the response ended, unless it came to a normal stop. A model that gives no reason did.

    ADK reports a provider's reason that it does not know as unspecified, so that is no normal stop.
    """
    if response.finish_reason not in (None, types.FinishReason.STOP):
        return str(getattr(response.finish_reason, "value", response.finish_reason))
    if response.interrupted:
        return "INTERRUPTED"
    return "ERROR" if errors_count and response.error_code else None


class Endings:
    """Of one turn. A speaker is an agent on one branch, so that parallel replies stay apart."""

    def __init__(self) -> None:
        self._open: dict[Hashable, tuple[str, str]] = {}
        self._unfinished: dict[str, str] = {}

    def reason(self, text: str) -> str | None:
        """Why this text is unfinished, if it is."""
        return self._unfinished.get(text)

    def note(self, speaker: Hashable, reason: str | None, texts: Sequence[str]) -> None:
        """Note a response as the model gave it. A stream's whole may leave out the reason of its chunks."""
        earlier, _ = self._open.get(speaker, (None, ""))
        if reason := reason or earlier:
            self._open[speaker] = reason, " ".join(texts)
            self._unfinished |= dict.fromkeys(texts, reason)

    def begin(self, speaker: Hashable) -> None:
        self._open.pop(speaker, None)

    def conclude(self, speaker: Hashable, reason: str | None, texts: Iterable[str]) -> None:
        """Note the texts of a response as the hooks left it. A text of a hook's own is not unfinished."""
        earlier, said = self._open.pop(speaker, (None, ""))
        for text in texts:
            if found := reason or (earlier if text in said or _repeats(text, said) else None):
                self._unfinished[text] = found
            else:
                self._unfinished.pop(text, None)


def _repeats(text: str, said: str) -> bool:
    """Whether half of the words of either text are in the other."""
    ours, theirs = ({*words(one), *terms(one)} for one in (text, said))
    return bool(said) and 2 * len(ours & theirs) >= min(len(ours), len(theirs))
